find_package(FastFloat REQUIRED)
find_package(Iconv REQUIRED)
find_package(LibArchive REQUIRED)

# What the formats share: bytes, then lines and numbers, then lists of entries.
spardial_folder(library io/streams USES storage LINKS ZLIB::ZLIB LibArchive::LibArchive)
spardial_folder(library io/text USES io/streams LINKS Iconv::Iconv)
spardial_folder(library io/entries USES io/text)

spardial_folder(library io/matrix_market USES io/entries LINKS FastFloat::fast_float)
spardial_folder(library io/harwell_boeing USES io/matrix_market)
spardial_folder(library io/frostt USES io/entries)
spardial_folder(library io/npz USES io/entries)
spardial_folder(library io/smtx USES io/entries)
spardial_folder(library io/graphs USES io/entries)

# Chooses each file's reader.
spardial_folder(library io USES io/harwell_boeing io/frostt io/npz io/smtx io/graphs)
