//! Finds and loads NVRTC at run time.
