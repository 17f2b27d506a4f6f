#pragma once

#include "ingest/byte_stream.h"
#include "model/evidence/flight_dump.h"

namespace stoker::ingest {

// A pickle or JSON. A dump does not say whose it is: the rank is the number that ends its name.
model::FlightDump read_flight_dump(ByteStream& stream);

}  // namespace stoker::ingest
