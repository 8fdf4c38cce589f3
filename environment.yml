# Everything that builds, tests and lints Lockstep. scripts/setup installs it into .conda/.
name: lockstep
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - gxx >=14,<15
  - cmake >=3.25
  - ninja
  - ccache >=4.8
  - python >=3.10
  - pip
  - nanobind >=2.12
  - patchelf  # with wheel, for scripts/wheel
  - wheel
  # Libraries
  - onednn >=3.11,<4 threadpool*  # runs on our threads
  - libhwy >=1.2,<2
  - xbyak >=7,<8  # assembles fused loops on x86-64
  - openmpi >=5,<6
  - libprotobuf >=5
  - libabseil
  - libonnx >=1.22,<2
  - libparquet >=21  # with Arrow, for the module that reads Parquet
  - libcurl >=8  # downloads pretrained models
  - eigen >=3.4
  - yaml-cpp >=0.8,<0.9
  - nlohmann_json >=3.11,<4
  - cli11 >=2.4,<3
  - libpng >=1.6,<2
  - libjpeg-turbo >=3,<4
  - libwebp-base >=1.4,<2
  - libtiff >=4.5,<5
  - giflib >=5.2
  - leptonica >=1.85,<2  # reads BMP and Netpbm
  - pango >=1.50,<2  # draws the labels of grids
  - pkg-config
  - glib  # with the next two, what building against Pango needs
  - expat
  - xorg-xorgproto
  - zlib >=1.3,<2
  - openssl >=3,<4  # SHA-256
  - xxhash >=0.8,<0.9
  - dlpack >=1,<2
  - libzip >=1.10,<2
  - hdf5 >=1.14,<2 nompi*
  - benchmark >=1.8,<2
  - libiconv
  - icu
  - gtest >=1.15,<2
  - verilator >=5.030,<6  # simulates the FPGA's RTL, and lints it
  - doxygen  # for scripts/api-reference
  # Lint
  - clang-tools >=22,<23
  - clang-22  # the compiler headers that clang-tidy needs
  - compiler-rt22  # libFuzzer and the sanitizers, for scripts/fuzz
  - shellcheck
  - ruff
  - mypy
