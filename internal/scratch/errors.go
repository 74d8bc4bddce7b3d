package scratch

import "github.com/corank/corank/internal/option"

// fileError adds the remedy to an I/O error on a scratch file. It returns nil if err is nil.
func fileError(err error) error {
	if err == nil {
		return nil
	}
	return option.Errorf("scratch file: %w; free some space, or choose another {TempDir}", err)
}
