"""What an operator does beside the jobs: examine a file or a region, and copy one."""
