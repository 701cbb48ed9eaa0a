// Package version holds the version of the binaries.
package version

// Version is stamped by the Makefile.
var Version = "devel"
