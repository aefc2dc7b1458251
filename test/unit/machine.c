#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/machine.h"
#include "harness/check.h"

typedef struct File {
    const char *path;
    const char *contents;
} File;

static void write_file(const char *root, const File *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, file->path);
    for (char *slash = path + strlen(root) + 1; (slash = strchr(slash, '/')) != NULL; slash++) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    FILE *stream = fopen(path, "w");
    CHECK(stream != NULL);
    fputs(file->contents, stream);
    fclose(stream);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    return remove(path);
}

/* The list ends with an empty entry. */
static TmMachine machine_with(const File *files)
{
    char root[] = "/tmp/pg_textmine.XXXXXX";
    CHECK(mkdtemp(root) != NULL);
    for (; files->path != NULL; files++)
        write_file(root, files);
    TmMachine machine = tm_machine(root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return machine;
}

TEST(machine_takes_the_tightest_limit_of_nested_groups)
{
    TmMachine machine = machine_with((File[]){{"proc/self/cgroup", "0::/a/b\n"},
                                              {"sys/fs/cgroup/a/memory.max", "1000000\n"},
                                              {"sys/fs/cgroup/a/cpu.max", "max 100000\n"},
                                              {"sys/fs/cgroup/a/b/memory.max", "2000000\n"},
                                              {"sys/fs/cgroup/a/b/cpu.max", "50000 100000\n"},
                                              {0}});
    CHECK_EQUAL(machine.memory, 1000000);
    CHECK_EQUAL(machine.cores, 1);
}

TEST(machine_reads_version_1_groups_in_a_container)
{
    TmMachine machine =
        machine_with((File[]){{"proc/self/cgroup", "4:memory:/host/x\n2:cpu,cpuacct:/host/x\n"},
                              {"sys/fs/cgroup/memory/memory.limit_in_bytes", "3000000\n"},
                              {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n"},
                              {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
                              {0}});
    CHECK_EQUAL(machine.memory, 3000000);
    CHECK_EQUAL(machine.cores, 1);
}

TEST(machine_ignores_groups_without_limits)
{
    TmMachine bare = machine_with((File[]){{0}});
    TmMachine machine = machine_with(
        (File[]){{"proc/self/cgroup", "nonsense\n4:memory:/\n1:cpu:/\n0::/\n"},
                 {"sys/fs/cgroup/memory.max", "max\n"},
                 {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
                 {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                 {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"},
                 {0}});
    CHECK(bare.memory > 0 && bare.cores > 0);
    CHECK_EQUAL(machine.memory, bare.memory);
    CHECK_EQUAL(machine.cores, bare.cores);
}
