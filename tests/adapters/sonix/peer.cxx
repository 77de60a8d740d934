// The reference library as an independent peer, on standard input and output.
//   peer pack LINES SAMPLES   writes an RF IMAGE, its DepthMm and a keep-alive
//   peer unpack               describes each message that it reads, checking its CRC
#include <cstdio>
#include <cstdlib>
#include <string>

#include "igtlImageMessage.h"
#include "igtlStatusMessage.h"
#include "igtlStringMessage.h"

static void send(igtl::MessageBase* message) {
  message->Pack();
  fwrite(message->GetPackPointer(), 1, message->GetPackSize(), stdout);
}

static void pack(int lines, int samples) {
  auto image = igtl::ImageMessage::New();
  image->SetDeviceName("Image_Reference");
  image->SetTimeStamp(1700000000, 0x40000000);
  image->SetDimensions(samples, lines, 1);
  image->SetScalarType(igtl::ImageMessage::TYPE_INT16);
  image->SetEndian(igtl::ImageMessage::ENDIAN_LITTLE);
  image->AllocateScalars();
  auto* pixels = static_cast<short*>(image->GetScalarPointer());
  for (int i = 0; i < lines * samples; i++) pixels[i] = i % 60001 - 30000;
  send(image);

  auto depth = igtl::StringMessage::New();
  depth->SetDeviceName("DepthMm");
  depth->SetString("40");
  send(depth);

  auto status = igtl::StatusMessage::New();
  status->SetCode(igtl::StatusMessage::STATUS_OK);
  send(status);
}

static bool receive(igtl::MessageHeader* header, igtl::MessageBase* message) {
  message->SetMessageHeader(header);
  message->AllocatePack();
  fread(message->GetPackBodyPointer(), 1, message->GetPackBodySize(), stdin);
  if (message->Unpack(1) & igtl::MessageHeader::UNPACK_BODY) return true;
  puts("bad CRC");
  return false;
}

static void describe(igtl::MessageHeader* header) {
  std::string type = header->GetDeviceType();
  if (type == "IMAGE") {
    auto image = igtl::ImageMessage::New();
    if (!receive(header, image)) return;
    int size[3];
    image->GetDimensions(size);
    auto* pixels = static_cast<short*>(image->GetScalarPointer());
    long long weighted = 0;
    for (int i = 0; i < size[0] * size[1]; i++) weighted += (long long)i * pixels[i];
    printf("IMAGE %s %d %d %d type %d sum %lld\n", image->GetDeviceName(), size[0], size[1],
           size[2], image->GetScalarType(), weighted);
  } else if (type == "STRING") {
    auto text = igtl::StringMessage::New();
    if (receive(header, text)) printf("STRING %s %s\n", text->GetDeviceName(), text->GetString());
  } else {
    auto status = igtl::StatusMessage::New();
    if (receive(header, status)) printf("STATUS %d\n", status->GetCode());
  }
}

int main(int argc, char** argv) {
  if (argc == 4) {
    pack(atoi(argv[2]), atoi(argv[3]));
    return 0;
  }
  auto header = igtl::MessageHeader::New();
  for (header->InitPack(); fread(header->GetPackPointer(), header->GetPackSize(), 1, stdin);
       header->InitPack()) {
    header->Unpack();
    describe(header);
  }
}
