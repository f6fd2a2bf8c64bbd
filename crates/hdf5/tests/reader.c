// Prints the last value of the dataset `field`, and whether another can be created like it. It
// closes HDF5 between its reads, which unloads plugins.

#include <hdf5.h>
#include <stdio.h>

int main(int argc, char **argv) {
  static float values[64 * 1024];
  hid_t file = -1, dataset = -1;
  for (int round = 0; round < 3; round++) {
    H5close();
    file = H5Fopen(argv[argc - 1], H5F_ACC_RDWR, H5P_DEFAULT);
    dataset = H5Dopen2(file, "field", H5P_DEFAULT);
    if (H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0) return 1;
  }
  hid_t copy = H5Dcreate_anon(file, H5T_NATIVE_FLOAT, H5Dget_space(dataset),
                              H5Dget_create_plist(dataset), H5P_DEFAULT);
  printf("read %g, %s\n", values[64 * 1024 - 1], copy < 0 ? "refused" : "created");
  return 0;
}
