/* Writing a file so that a failure leaves the old one whole: a draft takes its place at the end. */
#define _XOPEN_SOURCE 700
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "../include/cmlr.h"

#ifdef _WIN32
#include <io.h>
#include <windows.h>
#define CREATE(path, mode)                                                                         \
    _open(path, _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY, _S_IREAD | _S_IWRITE)
#define RESOLVE(path) _fullpath(NULL, path, 0)
#define SEPARATORS "/\\:"
#define IS_LINK(path) 0
#define KEEP_ACCESS(file, path, old) (void)0
#define STAT _stat64 /* the name that every C run time of Windows has */
#define SYNC _commit
#define REPLACE(from, to) !MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING)
#else
#include <unistd.h>
#define CREATE(path, mode) open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)
#define RESOLVE(path) realpath(path, NULL)
#define SEPARATORS "/"
#define IS_LINK(path) (readlink(path, (char[1]){0}, 1) > 0)
#define KEEP_ACCESS keep_access
#define STAT stat
#define SYNC fsync
#define REPLACE rename

#ifdef __linux__
#include <sys/xattr.h>

/* Returns whether it succeeded. The draft may have inherited another list from its folder. */
static int keep_access_list(int draft, const char *path) {
    static const char name[] = "system.posix_acl_access";
    char list[8192];
    fremovexattr(draft, name);
    const ssize_t size = getxattr(path, name, list, sizeof list);
    if (size < 0) return errno == ENODATA || errno == ENOTSUP;
    return !fsetxattr(draft, name, list, (size_t)size, 0);
}
#else
#define keep_access_list(draft, path) ((void)(path), 1)
#endif

/* As far as this user may, and never for more people than the old file was open to. */
static void keep_access(int draft, const char *path, const struct stat *old) {
    const int has_group =
        !fchown(draft, old->st_uid, old->st_gid) || !fchown(draft, (uid_t)-1, old->st_gid);
    fchmod(draft, old->st_mode & (has_group && keep_access_list(draft, path) ? 0777 : 0707));
}
#endif

enum { MOST_DRAFTS = 10000 }; /* in one folder: other threads', or left by killed programs */

/* These return whether they succeeded. The first closes the file either way. */
static int write_and_close(FILE *file, const void *bytes, size_t size, int syncs) {
    const int is_written = fwrite(bytes, 1, size, file) == size && !fflush(file) &&
                           !(syncs && SYNC(fileno(file)));
    return !fclose(file) && is_written;
}

static int replace(const char *path, const struct STAT *old, const void *bytes, size_t size) {
    size_t folder = strlen(path);
    while (folder && !strchr(SEPARATORS, path[folder - 1])) folder--;
    const size_t room = folder + sizeof "cmlr-10000.draft";
    char *draft = malloc(room);
    int descriptor = -1;
    for (int n = 0; draft && descriptor < 0 && n < MOST_DRAFTS && (!n || errno == EEXIST); n++) {
        snprintf(draft, room, "%.*scmlr-%d.draft", (int)folder, path, n);
        descriptor = CREATE(draft, old ? 0600 : 0666);
    }
    if (descriptor < 0) return free(draft), 0;
    if (old) KEEP_ACCESS(descriptor, path, old);
    FILE *file = fdopen(descriptor, "wb");
    if (!file) close(descriptor);
    const int is_done = file && write_and_close(file, bytes, size, 1) && !REPLACE(draft, path);
    if (!is_done) remove(draft);
    free(draft);
    return is_done;
}

static int names_descriptor(const char *path) {
    return !strcmp(path, "/dev/stdout") || !strcmp(path, "/dev/stderr") ||
           !strncmp(path, "/dev/fd/", 8) || !strncmp(path, "/proc/self/fd/", 14);
}

static int write_file(const char *path, const void *bytes, size_t size) {
    struct STAT old;
    const int is_new = STAT(path, &old) != 0;
    if (is_new && !IS_LINK(path)) return replace(path, NULL, bytes, size);
    /* Never swap out a link, a device, a pipe, or the file behind an open descriptor. */
    if (is_new || (old.st_mode & S_IFMT) != S_IFREG || names_descriptor(path)) {
        FILE *file = fopen(path, "ab");
        return file && write_and_close(file, bytes, size, 0);
    }
    char *target = RESOLVE(path); /* a link stays a link */
    const int is_done = target && replace(target, &old, bytes, size);
    free(target);
    return is_done;
}

cmlr_status cmlr_model_save(const cmlr_model *model, const char *path) {
    size_t size;
    cmlr_status status = path ? cmlr_model_save_memory(model, NULL, 0, &size) : CMLR_BAD_ARGUMENT;
    if (status != CMLR_SHORT_BUFFER) return status;
    void *bytes = malloc(size);
    status = bytes ? cmlr_model_save_memory(model, bytes, size, &size) : CMLR_NO_MEMORY;
    if (!status && !write_file(path, bytes, size)) status = CMLR_CANNOT_WRITE;
    free(bytes);
    return status;
}
