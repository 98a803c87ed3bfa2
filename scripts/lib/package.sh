# shellcheck shell=bash
# ./dev dist, and the tests of the library as other projects use it.

: "${root:?}"
readonly glibc_library='/(libc|libm|libdl|librt|libpthread|libresolv)\.so'

need_package_tools() { apt_install clang-22 git make patchelf && need_cmake; }

libraries_of() { ldd "$1" | awk '$2 == "=>" { print $3 }'; }

# Takes BINARY and FOLDER. Makes FOLDER/bin/NAME, which finds in FOLDER/lib every shared library but glibc's.
stage_program() {
  local staged=$2/bin/${1##*/}
  apt_install patchelf
  mkdir -p "$2"/{bin,lib}
  libraries_of "$1" | grep -Ev "$glibc_library" | xargs install --strip --target-directory "$2/lib"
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
  # One name on every architecture. Run by it, the program works wherever FOLDER is copied.
  ln -sf "..$loader" "$2/bin/ld.so"
}

# Takes a staged folder. Adds the terms of each shared library in it, and of those that are compiled in.
stage_licences() {
  local library package
  mkdir "$1/licences"
  cp -rL /usr/share/common-licenses "$1/licences/"
  for package in $(for library in "$1"/lib/*.so*; do dpkg-query --search "*/${library##*/}"; done | cut -d: -f1) \
    $(printf '%s\n' "${apt_toolchain[@]:?}" | grep -- '-dev$'); do
    cp "/usr/share/doc/$package/copyright" "$1/licences/$package"
  done
}

# Takes a finished build folder, and leaves one archive in its dist/.
pack() {
  local out=$1/dist name installed
  name=$("$1/sandboxclaim" --version | tr ' ' -)-linux-$(uname -m)
  rm -rf "$out"
  quietly meson install -C "$1" --no-rebuild --destdir "$out/installed"
  installed=$(find "$out/installed" -path '*/bin/sandboxclaim')
  mv "${installed%/bin/sandboxclaim}" "$out/$name"
  stage_program "$1/sandboxclaim" "$out/$name"
  stage_licences "$out/$name"
  cp -r "$root"/{README.md,CHANGELOG.md,LICENSE,docs,examples,manifests} "$out/$name"
  tar -C "$out" --owner 0 --group 0 -czf "$out/$name.tar.gz" "$name"
  rm -r "${out:?}"/{installed,"$name"}
}

dist() {
  (($# == 0)) || misuse "dist takes no arguments"
  [[ ${SANDBOXCLAIM_TOOLCHAIN:-} != conda ]] || fail "dist packs apt's libraries with their licences, and not conda-forge's"
  need_system_toolchain
  build
  pack "$root/build"
  ls "$root"/build/dist/*.tar.gz
}

# The tests' own build stands in for ./dev dist's, which would take minutes more.
pack_for_test() {
  build_for_test sandboxclaim
  need_package_tools
  pack "${test_build:?}"
}

test_package() {
  pack_for_test
  "${pytest[@]:?}" --numprocesses "$(nproc)" test/package
}

# Takes a name. Builds and installs the daemon with warnings as errors, and runs an example built on that install.
try_compiler() {
  local folder=$root/build-$1
  configure "$folder" -Doptimization=0 -Dwerror=true --prefix "$folder/prefix"
  quietly ninja -C "$folder" -j "$(nproc)" install
  quietly "$folder/prefix/bin/sandboxclaim" --version
  quietly env PKG_CONFIG_PATH="$folder/prefix/lib/pkgconfig:${PKG_CONFIG_PATH:-}" make --always-make -C "$folder" \
    -f "$root/examples/custom_port/Makefile" VPATH="$root/examples/custom_port" CXX="ccache ${compiler:-g++}" \
    CXXFLAGS="-Wall -Wextra -Werror"
  "$folder/custom_port" | grep "the sandbox is ready" || fail "the example does not work when built in $folder"
}

test_compilers() {
  need_toolchain
  apt_install clang-22 make
  compiler=clang++-22 try_compiler clang
  need_conda_toolchain
  try_compiler conda
  echo "2 passed"
}
