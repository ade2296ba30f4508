# Targets, flags and rules. The files are listed in each directory's Makefile.inc.
ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

# config.h is included for every file, so that no test of HAVE_CUDA can miss it.
AM_CPPFLAGS = -include config.h -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE \
	-I$(srcdir) -I$(srcdir)/lib/include -I$(srcdir)/kernels/include \
	$(HDF5_CPPFLAGS) $(MPI_CPPFLAGS) $(NCCL_CPPFLAGS) $(CUDA_CPPFLAGS)
AM_CFLAGS = -std=c11 -fvisibility=hidden $(EXACT_CFLAGS) $(WARNING_CFLAGS) $(SANITIZER_FLAGS)
AM_NVCCFLAGS = $(EXACT_NVCCFLAGS) $(CUDA_ARCH_FLAGS) $(WARNING_NVCCFLAGS) \
	-Xcompiler=-fvisibility=hidden --forward-unknown-to-host-compiler
dependencies = $(HDF5_LIBS) $(NCCL_LIBS) $(CUDA_LIBS) $(NVRTC_LIBS) $(MPI_LIBS) $(SYSTEM_LIBS)

lib_LTLIBRARIES = libweft.la
libweft_la_SOURCES =
nodist_libweft_la_SOURCES =
libweft_la_LIBADD = $(dependencies)
# A release that adds to lib/exports.txt raises the first and last number, so the soname stays 0.
libweft_la_LDFLAGS = -version-info 1:0:1
include_HEADERS =
pkginclude_HEADERS =
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = weft.pc

bin_PROGRAMS = weft
weft_SOURCES =
weft_LDADD = libweft.la $(dependencies) $(CURAND_LIBS)
weft_LDFLAGS =
bin_SCRIPTS = weftcc
dist_bin_SCRIPTS =

check_PROGRAMS =
kernel_sources =
BUILT_SOURCES =
CLEANFILES = $(cuda_depfiles)
EXTRA_DIST = LICENSE bootstrap

include kernels/Makefile.inc
include lib/Makefile.inc
include apps/Makefile.inc
include tests/Makefile.inc
include examples/Makefile.inc
include docs/Makefile.inc
include python/Makefile.inc

# Compile each file once: the static library takes the shared library's objects.
%.lo: AM_LIBTOOLFLAGS = --tag=disable-static

# CUDA sources. libtool appends -fPIC, which nvcc forwards to the host compiler.
SUFFIXES = .cu
nvcc_compile = $(NVCC) $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS) \
	$(AM_NVCCFLAGS) $(NVCCFLAGS) -MMD -MP -MT $@ -MF $(basename $@).cu.d -c -o $@ $<
nvcc_says = $(nvcc_says_$(V))
nvcc_says_ = $(nvcc_says_$(AM_DEFAULT_VERBOSITY))
nvcc_says_0 = @echo "  NVCC    " $@;
cuda_depfiles = $(wildcard */*.cu.d */*/*.cu.d */*/*/*.cu.d)
-include $(cuda_depfiles)

.cu.o:
	$(nvcc_says)$(MKDIR_P) $(@D) && $(nvcc_compile)
.cu.lo:
	$(nvcc_says)$(MKDIR_P) $(@D) && \
	$(LIBTOOL) $(AM_V_lt) --tag=CC $(AM_LIBTOOLFLAGS) --mode=compile $(nvcc_compile)

# C files that define kernels go through weftcc, as a user's do.
$(kernel_sources:.c=.o): %.o: %.c weftcc
	$(AM_V_CC)$(MKDIR_P) $(@D)/$(DEPDIR) && WEFT_NVCCFLAGS='$(WARNING_NVCCFLAGS)' \
	./weftcc $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) \
		-MMD -MP -MT $@ -MF $(@D)/$(DEPDIR)/$(*F).Po -c -o $@ $<
