find_path(NMTX_PROTOZERO_INCLUDE protozero/pbf_writer.hpp REQUIRED)

nmtx_layer(formats FOLDERS . recording USES nmtx_analysis nlohmann_json::nlohmann_json)
target_include_directories(nmtx_formats SYSTEM PRIVATE ${NMTX_PROTOZERO_INCLUDE})
