//! Compiler, kernel cache, memory pool and launches of warpfuse.
