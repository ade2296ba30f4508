# One line a file, in dist_example_DATA. Examples are installed as source, and the tests build
# them against the installed library.
exampledir = $(docdir)/examples
dist_example_DATA =
dist_example_DATA += examples/dpd.py
dist_example_DATA += examples/dam_break.c
dist_example_DATA += examples/epidemic.c
dist_example_DATA += examples/flock.c
dist_example_DATA += examples/flock.py
dist_example_DATA += examples/granular.c
dist_example_DATA += examples/households.c
dist_example_DATA += examples/lennard_jones.c
dist_example_DATA += examples/particle_filter.c
dist_example_DATA += examples/two_stream.c
dist_example_DATA += examples/requeue.slurm
