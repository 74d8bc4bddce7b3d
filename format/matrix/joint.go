package matrix

// DeriveStudyName returns the name of the file at path, without its format suffixes.
func DeriveStudyName(path string) string { return deriveSampleName(path) }

// OnClose registers release to be called once, when r is closed or has been read to its end.
func (r *Reader) OnClose(release func()) { r.closers = append(r.closers, release) }
