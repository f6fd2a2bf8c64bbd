#!/usr/bin/env bash
# The run.sh of the folder that `cargo xtask gpu-test` builds.
set -uo pipefail

usage() {
  cat <<'END'
usage: run.sh [--sanitize[=TOOL]] [FILTER | TEST-OPTION]...
       run.sh --python [PYTEST-OPTION]...
       run.sh --c [FIELD.npy ABS SHAPE [CODER]]

With no arguments, runs the GPU tests, the examples, the command line on a sample, the C library's
GPU test and CUDA examples, and the Python tests that need a GPU, PyTorch or JAX. --python runs only
those last. --c runs only those of C, or with a field, times it from C and then from Rust.
Filters and options such as --nocapture go to the test binary, and only it runs.

--sanitize runs the selected tests whose names contain "sanitize" under compute-sanitizer's
memcheck and racecheck, or under one TOOL.

The host needs an NVIDIA driver and NVRTC. Set WARPFUSE_NVRTC if `bin/warpfuse doctor` finds none.
Its python3, or the interpreter in PYTHON, needs pip, NumPy, ml_dtypes, pytest and PyTorch for CUDA.
The tests of CuPy, JAX and Zarr are skipped if those are missing. Those of C need CMake and nvcc.
END
}

die() {
  echo "run.sh: $*" >&2
  exit 1
}

# Runs a command and carries on if it fails.
failed=()
step() {
  echo "== $1" >&2
  "${@:2}" || failed+=("$1")
}

# Tests and examples start in the same relative folders as under Cargo.
in_tests() { (cd tests && "$@"); }

command_line() {
  local sample=tests/samples/relief.npy device
  for device in cuda cpu; do
    warpfuse compress $sample -o "$scratch/$device.wf" --rel 1e-3 --device $device || return
  done
  cmp "$scratch/cuda.wf" "$scratch/cpu.wf" &&
    warpfuse verify $sample "$scratch/cuda.wf" --device cuda &&
    warpfuse bench $sample --rel 1e-3 --device cuda &&
    warpfuse doctor --device cuda
}

tables() {
  local sample=tests/samples/flights_january.parquet
  warpfuse compress $sample -o "$scratch/table.wf" &&
    warpfuse compress $sample -o "$scratch/by-gpu.wf" --device cuda &&
    cmp "$scratch/table.wf" "$scratch/by-gpu.wf" &&
    warpfuse verify $sample "$scratch/table.wf" --device cuda &&
    warpfuse bench $sample --device cuda || return
  local device
  for device in cuda cpu; do
    warpfuse query "$scratch/table.wf" --where 'dep_delay > 60' --count --sum arr_delay \
      --max time_hour --bitmap "$scratch/$device.bits" --device $device >"$scratch/$device.txt" || return
  done
  cmp "$scratch/cuda.txt" "$scratch/cpu.txt" && cmp "$scratch/cuda.bits" "$scratch/cpu.bits"
}

python_tests() {
  local python=${PYTHON:-python3}
  # Without this, the tests would all be skipped, and so pass.
  "$python" -c 'import torch; assert torch.cuda.is_available(), "PyTorch sees no GPU"' &&
    "$python" -m pip install --quiet --disable-pip-version-check --no-index --no-deps \
      --target "$scratch/site" python/wheel/*.whl &&
    PYTHONPATH=$scratch/site${PYTHONPATH:+:$PYTHONPATH} "$python" -m pytest -q -rfEs \
      -p no:cacheprovider python/tests/test_{gpu*,jax,torch*,zarr_gpu}.py "$@"
}

# Builds one target of a CMake project against the bundle's prefix, in the scratch folder.
build_c() {
  cmake -S "c/$1" -B "$scratch/$1" -DCMAKE_PREFIX_PATH="$bundle/c/prefix" -DCMAKE_BUILD_TYPE=Release \
    >/dev/null && cmake --build "$scratch/$1" --parallel --target "$2" >/dev/null
}

c_speed() {
  build_c examples/cuda speed && "$scratch/examples/cuda/speed" "$@" &&
    warpfuse bench "$1" --abs "$2" --tile-to "$3" --coder "${4:-fast}" --device cuda
}

c_tests() {
  # A test that finds no GPU has the status 77, which counts as a failure here.
  build_c tests gpu && build_c examples/cuda heat &&
    (cd "$scratch" && tests/gpu && examples/cuda/heat) &&
    c_speed tests/samples/relief.npy 10 8192x8192
}

tools=()
test_args=()
for arg in "$@"; do
  case $arg in
    -h | --help) usage && exit ;;
    --sanitize) tools+=(memcheck racecheck) ;;
    --sanitize=*) tools+=("${arg#*=}") ;;
    *) test_args+=("$arg") ;;
  esac
done

start=$PWD
cd "$(dirname "$(readlink -f "$0")")" || exit
bundle=$PWD
PATH=$bundle/bin:$PATH:${CUDA_HOME:-/usr/local/cuda}/bin

if ! nvidia-smi -L 2>/dev/null | grep '^GPU' >&2 && ! compgen -G '/dev/nvidia[0-9]*' >/dev/null; then
  die "no NVIDIA GPU found: nvidia-smi lists none, and there is no /dev/nvidia0"
fi

scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
export WARPFUSE_CACHE_DIR=${WARPFUSE_CACHE_DIR:-$scratch/cache}

if [[ ${1-} == --python ]]; then
  python_tests "${@:2}"
  exit
fi

if [[ ${1-} == --c ]]; then
  if (($# == 1)); then c_tests; else c_speed "$(cd "$start" && readlink -f "$2")" "${@:3}"; fi
  exit
fi

gpu_tests=("$bundle/bin/gpu" --ignored)
listing=$("${gpu_tests[@]}" --list "${test_args[@]}") || die "cannot list the tests"
selected=$(sed -n 's/: test$//p' <<<"$listing")
[[ $selected ]] || die "no GPU test matches: ${test_args[*]}"

if ((${#tools[@]})); then
  command -v compute-sanitizer >/dev/null || die "compute-sanitizer is not on PATH or in CUDA_HOME"
  mapfile -t names < <(grep sanitize <<<"$selected")
  ((${#names[@]})) || die "no selected test has \"sanitize\" in its name"
  for tool in "${tools[@]}"; do
    # The tests check the driver's statuses themselves, and provoke some errors on purpose.
    step "$tool" in_tests compute-sanitizer --tool "$tool" --error-exitcode 1 \
      --report-api-errors no "${gpu_tests[@]}" --test-threads 1 --exact "${names[@]}"
  done
else
  # Some tests watch the device's free memory.
  RUST_TEST_THREADS=1 step tests in_tests "${gpu_tests[@]}" "${test_args[@]}"
fi

if (($# == 0)); then
  shopt -s nullglob
  for example in examples/*; do step "$example" "$example"; done
  step "command line" command_line
  step tables tables
  step C c_tests
  step Python python_tests
fi

((${#failed[@]} == 0)) || die "failed:$(printf ' [%s]' "${failed[@]}")"
echo "run.sh: all passed" >&2
