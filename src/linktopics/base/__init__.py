"""What every layer uses: errors, checks, progress, threads and the compile decorator."""
