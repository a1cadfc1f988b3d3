# The peers of `make bench-peers`, which installs them under build/.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - gcc
  - gxx # for torch.compile
  - sysroot_linux-64>=2.28 # has glibc's vector pow
  - libblas=*=*openblas # MKL keeps its best kernels for Intel processors
  - numpy
  - scipy
  - numba
  - jax
  - jaxlib=*=cpu*
  - pytorch-cpu
  - optax
  - sigpy
  - pywavelets
  - scikit-learn
  - scikit-image
  - scs
  - r-glmnet
  - r-grpreg
  - matplotlib-base
