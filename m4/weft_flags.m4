# WEFT_COMPILER_FLAGS
# The one statement of each compiler flag, for the Makefile, weftcc and weft.pc alike.
AC_DEFUN([WEFT_COMPILER_FLAGS], [
AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat warnings as errors])], [], [enable_werror=no])
AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers], [build the C code with ASan and UBSan])],
  [], [enable_sanitizers=no])

dnl The same bits on CPU and GPU need arithmetic that neither compiler contracts.
AC_SUBST([EXACT_CFLAGS], ["-ffp-contract=off -fno-math-errno"])
AC_SUBST([EXACT_NVCCFLAGS],
  ["-std=c++17 --extended-lambda --fmad=false -Xcompiler=-ffp-contract=off"])

dnl Below -O3, GCC would not unroll a kernel's loops over three axes.
AC_SUBST([KERNEL_CFLAGS])
WEFT_TRY_LINK([-Werror -fpeel-loops], [], [], [], [KERNEL_CFLAGS=-fpeel-loops], [])
AC_DEFINE_UNQUOTED([KERNEL_OPTIONS], ["$EXACT_CFLAGS $KERNEL_CFLAGS"],
  [What the C compiler is given for kernels that are compiled at run time.])

AC_SUBST([WARNING_CFLAGS], ["-Wall -Wextra"])
AC_SUBST([WARNING_NVCCFLAGS], ["-Xcompiler=-Wall"])
AS_IF([test "$enable_werror" = yes], [
  WARNING_CFLAGS="$WARNING_CFLAGS -Werror"
  WARNING_NVCCFLAGS="$WARNING_NVCCFLAGS -Xcompiler=-Werror --Werror=all-warnings"])

AC_SUBST([enable_sanitizers])
AC_SUBST([SANITIZER_FLAGS])
AM_CONDITIONAL([SANITIZERS], [test "$enable_sanitizers" = yes])
AS_IF([test "$enable_sanitizers" = yes],
  [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
])

# WEFT_TRY_LINK(CPPFLAGS, LIBS, PROLOGUE, BODY, IF-IT-LINKS, IF-NOT)
AC_DEFUN([WEFT_TRY_LINK], [
weft_saved_CPPFLAGS=$CPPFLAGS
weft_saved_LIBS=$LIBS
CPPFLAGS="$CPPFLAGS $1"
LIBS="$2 $LIBS"
AC_LINK_IFELSE([AC_LANG_PROGRAM([[$3]], [[$4]])], [weft_links=yes], [weft_links=no])
CPPFLAGS=$weft_saved_CPPFLAGS
LIBS=$weft_saved_LIBS
AS_IF([test $weft_links = yes], [$5], [$6])
])

# WEFT_EXPAND(VARIABLE, CPPFLAGS, HEADER, MACROS)
# Sets VARIABLE to what the macros of a header expand to, without blanks or quotes.
AC_DEFUN([WEFT_EXPAND], [
$1=`printf '@%:@include <%s>\nweft_value %s\n' '$3' '$4' |
  $CC $CPPFLAGS $2 -E -P - 2>&AS_MESSAGE_LOG_FD | sed -n 's/^weft_value//p' | tr -d ' "'`
])

# WEFT_PREFIX_FLAGS(NAME, PREFIX, LIBRARY)
# Sets NAME_CPPFLAGS and NAME_LIBS to the search paths of a package installed under PREFIX.
# The system's own directories are left out, since naming them would reorder the search.
AC_DEFUN([WEFT_PREFIX_FLAGS], [
$1_CPPFLAGS=
$1_LIBS=
AS_IF([test "$2" != /usr], [
  $1_CPPFLAGS="-isystem $2/include"
  for weft_dir in "$2/lib64" "$2/lib"; do
    if test -f "$weft_dir/lib$3.so" || test -f "$weft_dir/lib$3.a"; then
      $1_LIBS="-L$weft_dir -Wl,-rpath,$weft_dir"
      break
    fi
  done])
])
