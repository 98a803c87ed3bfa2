override CXXFLAGS += -std=c++23 $(shell pkg-config --cflags sandboxclaim)
override LDLIBS += $(shell pkg-config --libs sandboxclaim)

custom_port: custom_port.cpp
