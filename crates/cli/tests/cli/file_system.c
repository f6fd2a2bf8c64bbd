/* Preloaded into the command line, to watch and to change what the file system does.

   NO_UNNAMED_FILES  refuses O_TMPFILE, as NFS does.
   PAUSE             stops the process once it has created its output, until SIGCONT.
   SYNCS_OF=PATH     prints what each fsync is of, and whether PATH exists by then. */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int open64(const char* path, int flags, ...) {
  int is_unnamed = (flags & O_TMPFILE) == O_TMPFILE, creates = is_unnamed || flags & O_CREAT;
  va_list rest;
  va_start(rest, flags);
  int mode = creates ? va_arg(rest, int) : 0;
  va_end(rest);
  if (is_unnamed && getenv("NO_UNNAMED_FILES")) {
    errno = EOPNOTSUPP;
    return -1;
  }
  int descriptor = syscall(SYS_openat, AT_FDCWD, path, flags, mode);
  if (creates && getenv("PAUSE")) {
    unsetenv("PAUSE");
    raise(SIGSTOP);
  }
  return descriptor;
}

int fsync(int descriptor) {
  const char* path = getenv("SYNCS_OF");
  struct stat status;
  if (path && fstat(descriptor, &status) == 0) {
    const char* kind = S_ISDIR(status.st_mode) ? "folder" : "file";
    fprintf(stderr, "sync %s %s\n", kind, access(path, F_OK) == 0 ? "after" : "before");
  }
  return syscall(SYS_fsync, descriptor);
}
