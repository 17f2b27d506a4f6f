#include "data/formats/signature.h"

namespace stoker::data {

using namespace std::string_view_literals;

bool is_gzip(std::string_view head) { return head.starts_with("\x1F\x8B"); }
bool is_parquet(std::string_view head) { return head.starts_with("PAR1"); }

std::string_view format_by_signature(std::string_view head) {
  struct Signature {
    std::size_t at;
    std::string_view bytes;
    std::string_view name;
  };
  constexpr Signature kSignatures[] = {
      {0, "\x89HDF", "an HDF5 file"},
      {0, "CDF\x01", "a NetCDF file"},
      {0, "ARROW1", "an Arrow file"},
      {0, "\xFF\xFF\xFF\xFF", "an Arrow stream"},
      {0, "PAR1", "a Parquet file"},
      {0, "Obj\x01", "an Avro file"},
      {0, "ORC\n", "an ORC file"},
      {0, "SQLite format 3", "an SQLite database"},
      {16, "\xDE\xC0\xEF\xBE", "an LMDB database"},
      {0, "\x0A\x23\xD7\xCE", "a RecordIO file"},
      {0, "PK\x03\x04", "a zip archive"},
      {0, "7z\xBC\xAF", "a 7z archive"},
      {0, "Rar!\x1A", "a RAR archive"},
      {0, "\x1F\x8B", "compressed with gzip"},
      {0, "\x28\xB5\x2F\xFD", "compressed with zstd"},
      {0, "\xFD\x37zXZ", "compressed with xz"},
      {4, "1AY&SY", "compressed with bzip2"},
      {0, "\x04\x22\x4D\x18", "compressed with lz4"},
      {0, "\x80\x02", "a Python pickle"},
      {0, "\x80\x03", "a Python pickle"},
      {0, "\x80\x04", "a Python pickle"},
      {0, "\x80\x05", "a Python pickle"},
      {0, "\xD0\xCF\x11\xE0", "an Excel workbook"},
      {0, "%PDF-", "a PDF file"},
      {0, "GIF8", "a GIF image"},
      {0, "II*\0"sv, "a TIFF image"},
      {0, "MM\0*"sv, "a TIFF image"},
      {4, "ftypavif", "an AVIF image"},
      {4, "ftypheic", "a HEIC image"},
      {4, "ftyp", "an MP4 file"},
      {0, "\x1A\x45\xDF\xA3", "a Matroska or WebM video"},
      {128, "DICM", "a DICOM file"},
      {5, "\0\0\0{\""sv, "a safetensors file"},
  };
  for (const auto& [at, bytes, name] : kSignatures) {
    if (head.size() > at && head.substr(at).starts_with(bytes)) return name;
  }
  if (head.starts_with("BM") && head.size() > 10 && head.substr(6).starts_with("\0\0\0\0"sv))
    return "a BMP image";
  // A record's length and its checksum, and then the first field of a tf.train.Example.
  if (head.size() > 12 && head.substr(4).starts_with("\0\0\0\0"sv) && head[12] == '\n')
    return "a TFRecord file";
  return "";
}

}  // namespace stoker::data
