#!/usr/bin/env bash
# Cross-compiles for AArch64 in a Debian 13 of its own, and runs the op table and short jobs under QEMU.
# shellcheck source=tests/platforms/common.sh
source "$(dirname "$0")/common.sh"

readonly debian=$platforms/debian13 arm=aarch64-linux-gnu
readonly tools=("g++-$arm" cmake ninja-build ccache protobuf-compiler qemu-user mpich libcli11-dev libeigen3-dev nlohmann-json3-dev)
readonly libraries=(pkgconf libmpich12 lib{absl,curl4-openssl,dlpack,dnnl,gif,hdf5,hwy,icu,jpeg,leptonica,onnx,pango1.0}-dev
  lib{png,protobuf,ssl,tiff,webp,xxhash,yaml-cpp,zip}-dev)

install_debian() {
  rm -rf --one-file-system "$debian" && mkdir -p "$platforms"
  # MPICH's headers are only unpacked, since their package would replace the cross-compiler.
  # shellcheck disable=SC2016
  mmdebstrap --variant=apt --architectures=amd64,arm64 --include="${tools[*]} ${libraries[*]/%/:arm64}" \
    --customize-hook='chroot "$1" sh -c "apt-get download libmpich-dev:arm64 && dpkg-deb -x libmpich-dev*.deb /mpich"' \
    trixie "$debian" - <<<"deb $(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p) trixie main" >&2
  # These two are older than the build asks for. That bears on oneDNN's speed and on importing ONNX, which are not checked.
  for file in dnnl/dnnl-config-version ONNX/ONNXConfigVersion; do
    echo 'set(PACKAGE_VERSION_COMPATIBLE TRUE)' >"$debian/usr/lib/$arm/cmake/$file.cmake"
  done
  mkdir "$debian"/{source,scratch}
  echo "${tools[*]} ${libraries[*]}" >"$debian/packages"
}

# in_debian COMMAND...: runs it in the scratch folder.
in_debian() {
  # shellcheck disable=SC2016
  unshare --mount sh -euc 'mount --bind -o ro "$2" "$1/source" && mount --bind "$3" "$1/scratch"
    mount --rbind /dev "$1/dev" && mount -t proc proc "$1/proc"
    top=$1 && shift 3 && exec chroot "$top" env -i -C /scratch HOME=/root PATH=/usr/bin "$@"' sh "$debian" "$root" "$scratch" "$@"
}

[[ -f $debian/packages && $(<"$debian/packages") == "${tools[*]} ${libraries[*]}" ]] || install_debian
enter_scratch
in_debian cmake -S /source -B /build -G Ninja -DLOCKSTEP_WERROR=ON -DLOCKSTEP_BUILD_{BENCHMARKS,EXAMPLES,TESTS}=OFF \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=$arm-g++ \
  -DCMAKE_CXX_COMPILER_LAUNCHER='ccache;sloppiness=pch_defines,time_macros' -DPKG_CONFIG_EXECUTABLE=/usr/bin/$arm-pkg-config \
  -DMPI_SKIP_COMPILER_WRAPPER=ON -DMPI_CXX_HEADER_DIR=/mpich/usr/lib/$arm/mpich/include -DMPI_CXX_LIB_NAMES=mpich \
  -DMPI_mpich_LIBRARY=/usr/lib/$arm/libmpich.so.12 >&2
in_debian cmake --build /build --parallel "$(cpu_count)" --target lockstep >&2

readonly emulated=(qemu-aarch64 -cpu neoverse-n1 /build/bin/lockstep)
in_debian "${emulated[@]}" devices cpu --self-test --only ops,classifier,gan:float32,transformer:float32
in_debian "${emulated[@]}" explain classifier.yaml &>log
expect_in log NEON

for job in classifier.yaml gan.yaml; do
  in_debian "${emulated[@]}" train $job train.steps=6 model_dir=alone &>log || die "$(<log)"
  in_debian timeout 600 mpiexec -n 3 "${emulated[@]}" train $job train.steps=6 train.deadline=300 &>log || die "$(<log)"
  expect_in log "3 ranks"
  hash=$(status_of alone hash)
  [[ $(status_of model hash) == "$hash" ]] || die "$job has another hash on 3 ranks"
  "$usual" train $job train.steps=6 model_dir=x86 &>log || die "$(<log)"
  [[ $(status_of x86 hash) == "$hash" ]] && verdict=also || verdict=not
  [[ $verdict == also || $job == gan.yaml ]] || die "$job uses none of oneDNN's kernels, so it must have this machine's hash"
  echo "ok: $job ends on ${hash:0:12} on 1 and 3 ranks, which is $verdict this machine's hash"
  rm -rf alone model x86
done
