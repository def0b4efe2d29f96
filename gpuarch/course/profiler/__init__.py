"""`gpuarch profile`: any numba.cuda script on a simulated GPU, and a report of its launches."""
