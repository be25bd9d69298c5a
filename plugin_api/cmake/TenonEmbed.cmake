# A script: writes OUTPUT, a C++ source that defines SYMBOL as the text of the file INPUT.

file(READ "${INPUT}" bytes HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" text "${bytes}")
file(WRITE "${OUTPUT}" "extern \"C\" const char ${SYMBOL}[] = \"${text}\";\n")
