import pytest

from kgdrive.sources.smartctl.arrays import md_arrays, zfs_arrays

STATUS = """\
  pool: tank
 state: DEGRADED
status: One or more devices is currently being resilvered.  The pool will
>continue to function, possibly in a degraded state.
config:

>NAME                 STATE     READ WRITE CKSUM
>tank                 DEGRADED     0     0     0
>  raidz2-0           DEGRADED     0     0     0
>    /dev/sda1        ONLINE       0     0     0
>    spare-1          DEGRADED     0     0     0
>      /dev/sdb1      FAULTED      9     0     0  too many errors
>      /dev/sdc1      ONLINE       0     0     0
>    replacing-2      DEGRADED     0     0     0
>      1234567890     UNAVAIL      0     0     0  was /dev/sdd1
>      /dev/sdd1      ONLINE       0     0     0  (resilvering)
>    /dev/sde1        REMOVED      0     0     0
>special>
>  mirror-1           ONLINE       0     0     0
>    /dev/nvme0n1p1   ONLINE       0     0     0
>    /dev/nvme1n1p1   ONLINE       0     0     0
>    /dev/nvme2n1p1   ONLINE       0     0     0
>logs>
>  /dev/sdf1          ONLINE       0     0     0
>cache
>  /dev/sdf2          ONLINE       0     0     0
>spares
>  /dev/sdc1          INUSE     currently in use

errors: No known data errors

  pool: mirror pool
 state: ONLINE
config:

>NAME                  STATE     READ WRITE CKSUM
>scratch               ONLINE       0     0     0
>  /dev/sdg            ONLINE       0     0     0
>  /dev/sdh            ONLINE       0     0     0
>  draid3:1d:5c:1s-2   ONLINE       0     0     0
>    /dev/sdi          ONLINE       0     0     0
""".replace(">", "\t")


def summary(arrays):
    return {each.name: (each.redundancy, each.size, each.lost) for each in arrays}


def test_zfs_vdevs_with_spares_replacements_and_other_classes():
    arrays = list(zfs_arrays(f"Welcome to nas\n{STATUS}"))
    assert summary(arrays) == {
        "tank/raidz2-0": (2, 4, 2),
        "tank/mirror-1": (2, 3, 0),
        "scratch/draid3:1d:5c:1s-2": (3, 1, 0),
        "scratch": (0, 2, 0),
    }
    assert arrays[0].devices == {"/dev/sda1": True, "/dev/sdb1": False, "/dev/sdc1": True, "/dev/sdd1": False}


def test_text_that_is_cut_off_raises_nothing():
    assert list(zfs_arrays("no pools available\n")) == []
    assert all(each.lost <= each.size for end in range(len(STATUS)) for each in zfs_arrays(STATUS[:end]))


def md(level, size, layout, *members):
    files = {"level": level, "raid_disks": size, "layout": layout}
    for letter, member in zip("abcdef", members, strict=False):
        files[f"dev-sd{letter}1/slot"], files[f"dev-sd{letter}1/state"] = member.split()
    return list(md_arrays("".join(f"/sys/block/md0/md/{name}:{text}\n" for name, text in files.items())))


FOUR = [f"{slot} in_sync" for slot in range(4)]


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (("raid0", 4, -1, *FOUR), {"md0": (0, 4, 0)}),
        (("raid1", 3, 0, "0 in_sync,write_mostly", "1 spare", "none faulty"), {"md0": (2, 3, 2)}),
        (("raid5", "4 (3)", 2, *FOUR, "none spare"), {"md0": (1, 4, 0)}),
        (("raid6", 4, 2, *FOUR[:3], "journal journal"), {"md0": (2, 4, 1)}),
        (("raid10", 4, 258, *FOUR[:3], "none faulty"), {"md0/mirror-0": (1, 2, 0), "md0/mirror-1": (1, 2, 1)}),
        (("raid10", 4, 513, *FOUR), {"md0": (1, 4, 0)}),
        (("raid10", 3, 258, *FOUR[:3]), {"md0": (1, 3, 0)}),
        (("container", 0, 0, "none spare"), {}),
    ],
)
def test_md_levels(array, expected):
    assert summary(md(*array)) == expected
