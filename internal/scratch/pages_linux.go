package scratch

import "golang.org/x/sys/unix"

// releasePages returns the memory of region, which consists of whole pages, to the system.
func releasePages(region []byte) {
	_ = unix.Madvise(region, unix.MADV_DONTNEED) // After a failure the pages merely stay resident.
}

// preferHugePages makes first touches and gathered reads several times cheaper.
func preferHugePages(region []byte) {
	_ = unix.Madvise(region, unix.MADV_HUGEPAGE) // Not every kernel has them.
}
