"""File extensions that promise something other than a web page."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


IMAGES = _words("apng avif bmp gif heic heif ico jfif jp2 jpe jpeg jpg jxl png svg svgz tif tiff webp")
SOUNDS = _words("aac aif aiff au flac m4a mid midi mp3 oga ogg opus ra wav weba wma")
VIDEOS = _words("3gp asf avi flv m4v mkv mov mp4 mpe mpeg mpg ogv qt rm webm wmv")
MEDIA = IMAGES | SOUNDS | VIDEOS
ARCHIVES = _words("7z arj bz2 cab gz lha lz lzh lzma rar sit tar tbz tbz2 tgz txz xz z zip zst")
PROGRAMS = _words("apk appimage bin com deb dll dmg exe img iso jar msi pkg rpm swf wasm whl")
DOCUMENTS = _words("doc docx dvi eps epub log mobi odg odp ods odt pdf pps ppsx ppt pptx ps psd rtf xls xlsm xlsx")
DATA = _words("css eot fits h5 hdf5 npy npz otf parquet safetensors sqlite ttf woff woff2")
BINARY = MEDIA | ARCHIVES | PROGRAMS | DOCUMENTS | DATA
