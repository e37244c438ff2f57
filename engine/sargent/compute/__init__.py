"""JIT compilation, threading, cancellation and shared numerical routines."""
