# Sourced by the other scripts. It moves to the root of the source tree.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

say() { printf '\n== %s\n' "$*" >&2; }

# Prints a command, then runs it.
show() {
  printf '$ %s\n' "$*" >&2
  "$@"
}

# Prints the calling script's opening comment, and exits with the given status.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "scripts/${0##*/}"
  exit "$1"
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "There is no apt-get here. If a step fails, install your system's packages for: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "Installing${as_root[*]:+ with sudo}: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Runs pip in an environment under build/, so that the system's Python stays as it is.
pip_install() {
  if [[ ! -x build/python/bin/pip ]]; then
    install_packages python3-venv ca-certificates
    python3 -m venv build/python
  fi
  build/python/bin/pip install --quiet --disable-pip-version-check "$@"
}

# build TARGET [CMAKE_OPTION...]
build() {
  install_packages g++ cmake ninja-build libfmt-dev nlohmann-json3-dev libcli11-dev \
    libsqlite3-dev libyaml-cpp-dev libxxhash-dev libboost-context-dev libeigen3-dev \
    libpng-dev zlib1g-dev libnetpbm-dev libcsv-dev liblz4-dev
  say "Building $1"
  # A build folder that is already there keeps its settings.
  local first=()
  [[ -f build/CMakeCache.txt ]] || first=(-G Ninja -DTILESMITH_TESTS=OFF)
  cmake -S . -B build --log-level=WARNING "${first[@]}" ${CI:+-DTILESMITH_WERROR=ON} "${@:2}"
  cmake --build build --parallel "$(nproc)" --target "$1"
}

# The program, and the Python package for build/python/bin/python.
build_package() {
  install_packages python3-dev
  pip_install 'nanobind>=2.10' numpy
  build tilesmith_python -DTILESMITH_PYTHON=ON "-DPython_EXECUTABLE=$PWD/build/python/bin/python"
  local packages=(build/python/lib/python3*/site-packages)
  echo "$PWD/build/site" >"${packages[0]}/tilesmith.pth"
}

# Prints its name, or nothing.
first_gpu() {
  build/tilesmith devices --format csv 2>/dev/null | sed -nE '2s/^((cuda|hip):[0-9]+),.*/\1/p'
}

# NVRTC is the only part of the CUDA toolkit that tuning needs.
provide_nvrtc() {
  local answer driver package=nvidia-cuda-nvrtc==13.0.88 folder=build/nvrtc/nvidia/cu13
  answer=$(build/tilesmith compile gemm m=16 n=16 k=16 --arch sm_80 --trials 1 2>&1) || true
  [[ $answer == *"cannot load libnvrtc"* ]] || return 0
  # Binaries from CUDA 13 need driver 580.
  driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) || true
  if [[ $driver =~ ^([0-9]+)\. ]] && ((BASH_REMATCH[1] < 580)); then
    package=nvidia-cuda-nvrtc-cu12==12.9.86 folder=build/nvrtc/nvidia/cuda_nvrtc
  fi
  if [[ ! -d $folder/lib ]]; then
    say "There is no CUDA toolkit. Installing NVIDIA's $package from PyPI into build/nvrtc"
    pip_install --upgrade --target build/nvrtc "$package"
  fi
  export CUDA_HOME=$PWD/$folder
  say "To run build/tilesmith yourself with this NVRTC: export CUDA_HOME=$CUDA_HOME"
}
