find_package(Iconv REQUIRED)
find_package(LibArchive REQUIRED)

spardial_folder(library io USES storage LINKS ZLIB::ZLIB LibArchive::LibArchive Iconv::Iconv)
