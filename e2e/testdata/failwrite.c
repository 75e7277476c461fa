// Preloaded, this fails the FAIL_AT-th write or sync that goes through libc, and with FAIL=onward
// all later ones too. Only SQLite writes that way: Go calls the kernel itself.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fails(int code) {
	static atomic_int calls;
	int n = ++calls, at = atoi(getenv("FAIL_AT"));
	if (n < at || (n > at && strcmp(getenv("FAIL"), "onward") != 0)) return 0;
	if (n == at) fputs("injected\n", stderr);
	errno = code;
	return 1;
}

#define FAILING(result, name, code, parameters, arguments) \
	result name parameters { return fails(code) ? -1 : ((result(*) parameters)dlsym(RTLD_NEXT, #name))arguments; }

FAILING(ssize_t, pwrite64, ENOSPC, (int fd, const void *data, size_t size, off64_t at), (fd, data, size, at))
FAILING(ssize_t, write, ENOSPC, (int fd, const void *data, size_t size), (fd, data, size))
FAILING(int, ftruncate64, EIO, (int fd, off64_t size), (fd, size))
FAILING(int, fsync, EIO, (int fd), (fd))
FAILING(int, fdatasync, EIO, (int fd), (fd))
