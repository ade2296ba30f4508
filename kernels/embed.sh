#!/bin/sh
# usage: embed.sh ROOT HEADER...
# Prints C that holds the text of each header, under the name that it is included by, so that
# compiling at run time needs no installed file.
set -eu
cd "$1"
shift

echo '#include "kernels/embedded.h"'
echo "const int weft_embedded_count = $#;"
echo 'const char *const weft_embedded_names[] = {'
for header; do
    echo "\"${header#kernels/include/}\","
done
echo '};'
echo 'const char *const weft_embedded_texts[] = {'
for header; do
    echo '(const char[]){'
    od -An -v -td1 "$header" | sed 's/[0-9][0-9]*/&,/g'
    echo '0},'
done
echo '};'
