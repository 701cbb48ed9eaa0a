//go:build !js

package disk

import "syscall"

// Direct is a flag for opening a file or a folder. It means nothing to those, and spares Go four system calls to find that out.
const Direct = syscall.O_NONBLOCK
