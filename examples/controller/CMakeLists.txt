cmake_minimum_required(VERSION 4.4)
project(controller CXX)

find_package(sandboxclaim 0.1 REQUIRED COMPONENTS kube)

add_executable(controller controller.cpp)
target_link_libraries(controller PRIVATE sandboxclaim::kube)
