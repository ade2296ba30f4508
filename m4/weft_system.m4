# WEFT_CHECK_SYSTEM
# Threads, zlib, libdeflate, libdl and libm, in SYSTEM_LIBS.
AC_DEFUN([WEFT_CHECK_SYSTEM], [
AC_MSG_CHECKING([for POSIX threads])
WEFT_TRY_LINK([], [-lpthread], [#include <pthread.h>], [return pthread_join(pthread_self(), 0);],
  [AC_MSG_RESULT([yes])], [AC_MSG_FAILURE([POSIX threads were not found])])

AC_MSG_CHECKING([for zlib])
WEFT_TRY_LINK([], [-lz], [#include <zlib.h>], [return crc32_combine(0, 0, 0) != 0;],
  [AC_MSG_RESULT([yes])],
  [AC_MSG_ERROR([zlib was not found: install zlib1g-dev, or set CPPFLAGS and LDFLAGS])])

AC_MSG_CHECKING([for libdeflate])
WEFT_TRY_LINK([], [-ldeflate], [#include <libdeflate.h>], [return libdeflate_crc32(0, "", 0) != 0;],
  [AC_MSG_RESULT([yes])],
  [AC_MSG_ERROR([libdeflate was not found: install libdeflate-dev, or set CPPFLAGS and LDFLAGS])])

AC_SUBST([SYSTEM_LIBS], ["-ldeflate -lz -lpthread -ldl -lm"])
])
