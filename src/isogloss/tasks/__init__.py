"""The jobs that Python and the command line share, put together from the packages below."""
