# Sourced by the other scripts: the Debian and Ubuntu packages that each needs, and a way to get them.
# shellcheck shell=bash disable=SC2034

library_packages=(opencl-headers ocl-icd-opencl-dev libfmt-dev libcli11-dev nlohmann-json3-dev libprotozero-dev
  libxxhash-dev libtbb-dev libsqlite3-dev libdw-dev libzip-dev zlib1g-dev)
build_packages=(g++ cmake ninja-build "${library_packages[@]}")
demo_packages=(clpeak)
test_packages=(libgtest-dev libgmock-dev libbenchmark-dev libclblast-dev pocl-opencl-icd clpeak python3-pytest
  python3-pyopencl python3-onnx oclgrind chromium libomp5 libopencv-dnn-dev openmpi-bin mpich abigail-tools
  python3-venv python3-dev git pkgconf dpkg-dev file golang-go libdebuginfod1 clang python3-prometheus-client)
cross_packages=(g++-aarch64-linux-gnu qemu-user-static)
lint_packages=(clang-format-19 clang-tidy-19 shellcheck)

has_opencl_driver() {
  [[ -n ${OCL_ICD_VENDORS:-}${OCL_ICD_FILENAMES:-} ]] || compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]] ||
    # These may have come from elsewhere, such as pip.
    { [[ $1 == cmake || $1 == ninja-build ]] && command -v "${1%-build}" >/dev/null; }
}

# Installs those of its arguments that are missing. With none missing, it needs neither root nor a network.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. The build needs the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "That needs root, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Makes build/venv, for the tests that need Python packages which Debian lacks. Perfetto's schema needs this protobuf.
# NVIDIA's package is for its assembler, ptxas.
install_test_venv() {
  local pinned=(nvtx==0.2.17 perfetto==0.59.1 protobuf==6.33.0 nvidia-cuda-nvcc-cu12==12.9.86)
  if [[ $(cat build/venv/pinned 2>/dev/null) != "${pinned[*]}" ]]; then
    echo "Installing with pip, into build/venv: ${pinned[*]}"
    /usr/bin/python3 -m venv --system-site-packages build/venv
    build/venv/bin/pip install --quiet "${pinned[@]}"
    echo "${pinned[*]}" >build/venv/pinned
  fi
}

# Makes build/python-venv, which builds and tests the Python package. It has none of Debian's, which need NumPy 1.
install_python_venv() {
  local pinned=(auditwheel==6.8.2 ipykernel==7.4.0 nanobind==3.1.0 nbclient==0.11.0 numpy==2.4.6 onnx==1.24.0
    onnxruntime==1.32.0 pandas==3.1.2 patchelf==0.19.3.0 pyopencl==2026.1.5 pytest==9.2.0)
  if [[ $(cat build/python-venv/pinned 2>/dev/null) != "${pinned[*]}" ]]; then
    echo "Installing with pip, into build/python-venv: ${pinned[*]}"
    /usr/bin/python3 -m venv build/python-venv
    build/python-venv/bin/pip install --quiet "${pinned[@]}"
    echo "${pinned[*]}" >build/python-venv/pinned
  fi
}

# Makes build/onnxruntime, for its headers. Without micromamba, the provider is built only if they are elsewhere.
install_onnxruntime_headers() {
  command -v micromamba >/dev/null && [[ ! -d build/onnxruntime/include ]] || return 0
  echo "Installing with micromamba, into build/onnxruntime: onnxruntime-cpp"
  micromamba create --yes --quiet --no-deps --prefix "$PWD/build/onnxruntime" --channel conda-forge \
    'onnxruntime-cpp=1.24.*=*cpu' >/dev/null
}

# Makes build/pythons, with each version whose frames `run --stacks` reads. Without micromamba, their tests are skipped.
install_test_pythons() {
  command -v micromamba >/dev/null || return 0
  local version
  for version in 3.10 3.11 3.12 3.13 3.14; do
    [[ -x build/pythons/$version/bin/python ]] && continue
    echo "Installing with micromamba, into build/pythons: Python $version"
    micromamba create --yes --quiet --prefix "$PWD/build/pythons/$version" --channel conda-forge "python=$version" >/dev/null
  done
}

# Makes build/aarch64-root from Debian's arm64 packages. They are only unpacked, so the machine's own stay as they are.
install_aarch64_root() {
  local root=$PWD/build/aarch64-root state package link
  local wanted=(libstdc++6 libc6-dev "${library_packages[@]}" libgtest-dev libgmock-dev)
  [[ $(cat "$root/pinned" 2>/dev/null) != "${wanted[*]}" ]] || return 0
  echo "Unpacking for arm64, into build/aarch64-root: ${wanted[*]}"
  state=$root/apt
  mkdir -p "$state"/{lists,archives}/partial
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$state" -o Dir::State::status=/dev/null -o Dir::Cache="$state" -o Debug::NoLocking=true)
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends "${wanted[@]}"
  for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
  rm -r "$state"
  while IFS= read -r link; do
    ln --symbolic --relative --force --no-dereference "$root$(readlink "$link")" "$link"
  done < <(find "$root" -lname '/*')
  echo "${wanted[*]}" >"$root/pinned"
}

# Configures and builds a CMake preset.
build_preset() {
  cmake --preset "$1" --log-level=WARNING >/dev/null
  cmake --build --preset "$1" --parallel "$(nproc)"
}
