# shellcheck shell=bash
# ./dev dist, and the tests of the library as other projects use it.

readonly glibc_library='/(libc|libm|libdl|librt|libpthread|libresolv)\.so'

libraries_of() { ldd "$1" | awk '$2 == "=>" { print $3 }'; }

# Takes BINARY and FOLDER. Makes FOLDER/bin/NAME, which finds in FOLDER/lib every shared library but glibc's.
stage_program() {
  local staged=$2/bin/${1##*/}
  apt_install patchelf
  mkdir -p "$2"/{bin,lib}
  libraries_of "$1" | grep -Ev "$glibc_library" | xargs cp --dereference --target-directory "$2/lib"
  install --strip "$1" "$staged"
  # RPATH, because RUNPATH would not hold for the libraries' own libraries.
  patchelf --force-rpath --set-rpath "\$ORIGIN/../lib" "$staged"
}

# Takes BINARY and FOLDER. After stage_program, adds glibc and its loader, so that FOLDER can be a root file system.
stage_glibc() {
  local loader
  loader=$(patchelf --print-interpreter "$1")
  libraries_of "$1" | grep -E "$glibc_library" | xargs cp --dereference --target-directory "$2/lib"
  install -D "$loader" "$2$loader"
}

dist() { :; }

test_package() { :; }
