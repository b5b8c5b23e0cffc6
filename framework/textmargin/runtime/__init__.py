"""What running work uses: threads, memory, progress and safely written files."""
