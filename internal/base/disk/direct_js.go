package disk

// Direct means nothing in a browser, where the signing page links this package and opens no file.
const Direct = 0
