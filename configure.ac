AC_PREREQ([2.69])
AC_INIT([weft], [0.2.0])
AC_CONFIG_SRCDIR([kernels/include/weft/portable.h])
AC_CONFIG_AUX_DIR([.build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
dnl The Makefile needs GNU make, hence -Wno-portability.
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar no-define -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
: "${AR_FLAGS=cr}"
AM_PROG_AR
LT_INIT
AC_REQUIRE_AUX_FILE([tap-driver.sh])

WEFT_COMPILER_FLAGS
WEFT_CHECK_SYSTEM
WEFT_CHECK_MPI
WEFT_CHECK_HDF5
WEFT_CHECK_CUDA
WEFT_CHECK_NCCL
dnl Unless this is given, tests/launch looks for one each time: the modules may be installed later.
AC_ARG_VAR([PYTHON], [Python 3 with NumPy and h5py, for the tests])

AC_CONFIG_FILES([Makefile weft.pc:lib/weft.pc.in])
AC_CONFIG_FILES([weftConfig.cmake:apps/cmake/weftConfig.cmake.in])
AC_CONFIG_FILES([weftConfigVersion.cmake:apps/cmake/weftConfigVersion.cmake.in])
AC_CONFIG_FILES([weftcc:apps/weftcc.in], [chmod +x weftcc])
AC_CONFIG_FILES([tests/launch], [chmod +x tests/launch])
AC_OUTPUT

cat <<SUMMARY

weft $PACKAGE_VERSION
  Prefix       $prefix
  Compiler     $CC $CFLAGS
  Libraries    shared: $enable_shared, static: $enable_static
  Sanitizers   $enable_sanitizers
  MPI          $weft_mpi_summary
  HDF5         $weft_hdf5_summary
  CUDA         $weft_cuda_summary
  NCCL         $weft_nccl_summary
  Test Python  ${PYTHON:-chosen when the tests run}

SUMMARY
