// Each rank writes its rows of one compressed dataset, and then reads the other rank's.

#include <hdf5.h>
#include <math.h>
#include <stdlib.h>

// A chunk has 64 rows, so the ranks share one.
enum { ROWS = 100, COLUMNS = 300 };

static float value_at(int rank, int row, int column) {
  return column == 7 ? -9999.0f : sinf((rank * ROWS + row) / 20.0f + column / 50.0f);
}

static void need(int is_true) {
  if (!is_true) MPI_Abort(MPI_COMM_WORLD, 1);
}

static void select_rows(hid_t space, int rank) {
  hsize_t start[] = {rank * ROWS, 0}, count[] = {ROWS, COLUMNS};
  need(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0);
}

int main(int argc, char **argv) {
  int rank, n_ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &n_ranks);
  need(n_ranks == 2);

  hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
  H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
  H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
  hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, access);

  hsize_t shape[] = {2 * ROWS, COLUMNS}, part[] = {ROWS, COLUMNS}, chunk[] = {64, 128};
  hid_t space = H5Screate_simple(2, shape, NULL), memory = H5Screate_simple(2, part, NULL);
  hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(properties, 2, chunk);
#include "set_filter.h"
  hid_t dataset =
      H5Dcreate2(file, "field", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, properties, H5P_DEFAULT);

  static float values[ROWS][COLUMNS];
  for (int i = 0; i < ROWS * COLUMNS; i++) {
    values[i / COLUMNS][i % COLUMNS] = value_at(rank, i / COLUMNS, i % COLUMNS);
  }
  select_rows(space, rank);
  need(H5Dwrite(dataset, H5T_NATIVE_FLOAT, memory, space, transfer, values) >= 0);
  H5D_mpio_actual_io_mode_t mode;
  need(H5Pget_mpio_actual_io_mode(transfer, &mode) >= 0 && mode == H5D_MPIO_CHUNK_COLLECTIVE);

  select_rows(space, 1 - rank);
  need(H5Dread(dataset, H5T_NATIVE_FLOAT, memory, space, transfer, values) >= 0);
  for (int i = 0; i < ROWS * COLUMNS; i++) {
    double expected = value_at(1 - rank, i / COLUMNS, i % COLUMNS);
    need(fabs(values[i / COLUMNS][i % COLUMNS] - expected) <= 0.01);
  }

  need(H5Dclose(dataset) >= 0 && H5Fclose(file) >= 0);
  return MPI_Finalize();
}
