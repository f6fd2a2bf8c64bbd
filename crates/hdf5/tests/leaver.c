// Writes the dataset `field` twice, and exits with the second write still in HDF5's cache.

#include <hdf5.h>

int main(int argc, char **argv) {
  static float values[200000];
  // HDF5 loads a plugin to create or to read, but not to overwrite.
  if (H5Zfilter_avail(47117) <= 0) return 1;
  hid_t file = H5Fopen(argv[argc - 1], H5F_ACC_RDWR, H5P_DEFAULT);
  hid_t dataset = H5Dopen2(file, "field", H5P_DEFAULT);
  for (int sign = 1; sign >= -1; sign -= 2) {
    if (H5Fflush(file, H5F_SCOPE_GLOBAL) < 0) return 1;
    for (int i = 0; i < 200000; i++) values[i] = sign * i;
    if (H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0) return 1;
  }
  return 0;
}
