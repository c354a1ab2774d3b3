#include "weir/server/grpc/methods.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <grpcpp/support/status.h>

#include <algorithm>
#include <set>
#include <vector>

#include "weir/base/text.h"
#include "weir/proto/reflection.pb.h"

namespace weir::rpc {
namespace {

using google::protobuf::DescriptorPool;
using google::protobuf::FileDescriptor;
using grpc::reflection::v1::ServerReflectionRequest;
using grpc::reflection::v1::ServerReflectionResponse;

using ServiceNames = std::set<std::string_view>;

void tell_not_found(std::string_view name, ServerReflectionResponse& reply) {
  reply.mutable_error_response()->set_error_code(grpc::NOT_FOUND);
  reply.mutable_error_response()->set_error_message("nothing is defined as " + quote(name));
}

// The file that was found for `name`, then all that it imports.
void tell_file(const FileDescriptor* found, std::string_view name,
               ServerReflectionResponse& reply) {
  if (found == nullptr) return tell_not_found(name, reply);
  std::vector files = {found};
  for (std::size_t next = 0; next < files.size(); ++next) {
    const FileDescriptor& file = *files[next];
    google::protobuf::FileDescriptorProto definition;
    file.CopyTo(&definition);
    reply.mutable_file_descriptor_response()->add_file_descriptor_proto(
        definition.SerializeAsString());
    for (int i = 0; i < file.dependency_count(); ++i) {
      if (!std::ranges::contains(files, file.dependency(i))) files.push_back(file.dependency(i));
    }
  }
}

Result<ServerReflectionResponse> reflect(const ServiceNames& services,
                                         const ServerReflectionRequest& request) {
  const DescriptorPool& pool = *DescriptorPool::generated_pool();
  ServerReflectionResponse reply;
  reply.set_valid_host(request.host());
  *reply.mutable_original_request() = request;
  if (request.has_list_services()) {
    for (const std::string_view name : services) {
      reply.mutable_list_services_response()->add_service()->set_name(name);
    }
  } else if (request.has_file_by_filename()) {
    const std::string& name = request.file_by_filename();
    tell_file(pool.FindFileByName(name), name, reply);
  } else if (request.has_file_containing_symbol()) {
    const std::string& name = request.file_containing_symbol();
    tell_file(pool.FindFileContainingSymbol(name), name, reply);
  } else if (const std::string& name = request.all_extension_numbers_of_type();
             pool.FindMessageTypeByName(name) != nullptr) {
    reply.mutable_all_extension_numbers_response()->set_base_type_name(name);  // None has any.
  } else {
    tell_not_found(name, reply);
  }
  return reply;
}

}  // namespace

void add_reflection_methods(Methods& methods) {
  ServiceNames services = {"grpc.reflection.v1.ServerReflection"};
  for (const Method& method : methods) services.insert(method.service());
  // Older tools use the second name, for the same messages.
  for (const char* name : {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
                           "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"}) {
    methods.push_back(
        unary<ServerReflectionRequest>(name, Role::user, std::bind_front(reflect, services)));
    methods.back().flow = Flow::stream;
  }
}

}  // namespace weir::rpc
