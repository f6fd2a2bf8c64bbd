#!/usr/bin/env bash
# Tests an installed prefix as its users would: builds the tests, the examples and the manual's programs
# against it, with warnings as errors, and runs them.
set -euo pipefail

prefix=$(realpath "${1:?usage: run.sh PREFIX}")
crate=$(realpath "$(dirname "$0")/..")
docs=$crate/../../docs
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

export CMAKE_PREFIX_PATH=$prefix PKG_CONFIG_PATH=$prefix/lib/pkgconfig
export CC=${CC:-cc} FC=${FC:-gfortran}
export CFLAGS='-O2 -g -Wall -Wextra -Wpedantic -Werror'
export FFLAGS=${FFLAGS:-'-O2 -g -std=f2018 -Wall -Wextra -Wpedantic -Werror -fcheck=bounds,do,pointer'}
# The library's threads live until the program ends, so their own storage counts as possibly lost.
valgrind=(valgrind --quiet --error-exitcode=1 --leak-check=full
  '--show-leak-kinds=definite,indirect' '--errors-for-leak-kinds=definite,indirect')

# Announces a step, and starts it in an empty folder.
step() {
  echo "== $1" >&2
  cd "$(mktemp -d -p "$work")"
}

build() {
  cmake -S "$1" -B . --log-level=WARNING >/dev/null
  cmake --build . --parallel "$(nproc)" >/dev/null
}

# Writes each of a page's blocks of one language to a file of its own: 1.EXTENSION, 2.EXTENSION and so on.
extract() {
  awk -v fence='```'"$2" -v extension="$3" \
    '/^```/ { file = $0 == fence ? ++n "." extension : ""; next } file { print > file }' "$docs/$1"
}

step "the libraries export the header's functions, and nothing else"
grep -v '^ *//' "$prefix/include/warpfuse.h" | grep -oP 'warpfuse_\w+(?=\()' | sort >declared
nm --dynamic --defined-only --format=just-symbols "$prefix/lib/libwarpfuse.so" | sort | diff declared -
nm --extern-only --defined-only --format=just-symbols "$prefix/lib/libwarpfuse.a" | sort | diff declared -

step "the header is C99 and C++11"
$CC $CFLAGS -std=c99 -Wundef -fsyntax-only -x c "$prefix/include/warpfuse.h"
${CXX:-c++} $CFLAGS -std=c++11 -Wundef -fsyntax-only -x c++ "$prefix/include/warpfuse.h"

step "the tests"
# They leave fields out of initialisers on purpose.
CFLAGS="$CFLAGS -Wno-missing-field-initializers" build "$crate/tests"
ctest --output-on-failure
for test in arguments files frames sections calls; do "${valgrind[@]}" ./$test; done

for example in c/heat fortran/wave; do
  step "$example through CMake"
  build "$crate/examples/${example%/*}"
  "${valgrind[@]}" "./${example#*/}"
done

step "both examples through pkg-config"
read -ra flags <<<"$(pkg-config --cflags --libs warpfuse)"
$CC $CFLAGS "$crate/examples/c/heat.c" "${flags[@]}" -lm -o heat
$FC $FFLAGS "$(pkg-config --variable=fortran_source warpfuse)" "$crate/examples/fortran/wave.f90" \
  "${flags[@]}" -o wave
for example in heat wave; do LD_LIBRARY_PATH=$prefix/lib "${valgrind[@]}" ./$example; done

# Each page's first program is built with the page's own commands and CMake project. Then all its programs
# are run, and the code that needs a GPU is compiled.
manual() {
  local page=$1 language=$2 extension=$3 source
  step "docs/$page"
  extract "$page" "$language" "$extension"
  extract "$page" sh sh
  extract "$page" cmake cmake
  cp "1.$extension" "snapshot.$extension"
  grep -hv '^cargo \|^export ' ./*.sh | LD_LIBRARY_PATH=$prefix/lib bash -e
  rm snapshot.wf
  mv 1.cmake CMakeLists.txt
  build .
  ./snapshot
  for source in [0-9]*."$extension"; do
    if grep -q '^int main\|^program' "$source"; then
      "${@:4}" "$source" "${flags[@]}" -lm -o program
      LD_LIBRARY_PATH=$prefix/lib ./program
    else
      "${@:4}" -c "$source" -I"$prefix/include"
    fi
  done
}
manual c.md c c $CC $CFLAGS
manual fortran.md fortran f90 $FC $FFLAGS "$prefix/include/warpfuse.F90"

echo "run.sh: all passed" >&2
