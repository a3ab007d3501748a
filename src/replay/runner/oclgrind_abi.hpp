// The little that kernlap uses of Oclgrind 21.10's interface for plugins, and of LLVM's for C. Both are looked up in
// the process, so a build needs neither.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "kernlap/error.hpp"

namespace kernlap::replay::oclgrind {

struct Context;
struct Memory;
struct WorkItem;
struct Group;
struct Value;  ///< These two are LLVM's.
struct Type;

enum AddressSpace : std::uint8_t { kPrivate = 0, kGlobal = 1, kConstant = 2 };
enum Opcode : std::uint8_t {
  kBranch = 2,
  kSwitch = 3,
  kAdd = 9,
  kSubtract = 11,
  kMultiply = 13,
  kDivide = 16,
  kRemainder = 19,
  kPhi = 44,
  kCall = 45
};
enum TypeKind : std::uint8_t { kHalf = 1, kFloat = 2, kDouble = 3, kVector = 13 };

/// Oclgrind calls these by their positions.
class Plugin {
 public:
  virtual ~Plugin() = default;
  virtual void host_load() {}
  virtual void host_store() {}
  virtual void executed(const WorkItem* item, const Value* instruction) = 0;
  virtual void kernel_begins() {}
  virtual void kernel_ends() {}
  virtual void log(int severity, const char* message) = 0;
  virtual void allocated() {}
  virtual void atomic_load(const Memory* memory, const WorkItem* item, int operation, std::size_t address,
                           std::size_t size) = 0;
  virtual void atomic_store(const Memory* memory, const WorkItem* item, int operation, std::size_t address,
                            std::size_t size) = 0;
  virtual void deallocated() {}
  virtual void load(const Memory* memory, const WorkItem* item, std::size_t address, std::size_t size) = 0;
  virtual void group_load(const Memory* memory, const Group* group, std::size_t address, std::size_t size) = 0;
  virtual void mapped() {}
  virtual void store(const Memory* memory, const WorkItem* item, std::size_t address, std::size_t size) = 0;
  virtual void group_store(const Memory* memory, const Group* group, std::size_t address, std::size_t size) = 0;
  virtual void unmapped() {}
  virtual void barrier() {}
  virtual void group_begins() {}
  virtual void group_ends() = 0;
  virtual void item_begins(const WorkItem* item) = 0;
  virtual void item_ends() = 0;
  virtual bool is_thread_safe() const { return false; }
};

/// Throws Error if one is missing.
struct Functions {
  struct Symbol {
    const char* name;
    template <class Function>
    operator Function*() const {
      void* address = dlsym(RTLD_DEFAULT, name);
      if (address == nullptr) throw Error(std::string("this build of Oclgrind lacks ") + name);
      return reinterpret_cast<Function*>(address);
    }
  };

  void (*add_plugin)(Context*, Plugin*) = Symbol{"_ZN8oclgrind7Context14registerPluginEPNS_6PluginE"};
  unsigned (*address_space)(const Memory*) = Symbol{"_ZNK8oclgrind6Memory15getAddressSpaceEv"};
  int (*opcode)(const Value*) = Symbol{"LLVMGetInstructionOpcode"};
  unsigned (*line)(const Value*) = Symbol{"LLVMGetDebugLocLine"};
  const char* (*file)(const Value*, unsigned* size) = Symbol{"LLVMGetDebugLocFilename"};
  const Value* (*operand)(const Value*, unsigned) = Symbol{"LLVMGetOperand"};
  const Value* (*callee)(const Value*) = Symbol{"LLVMGetCalledValue"};
  const char* (*name)(const Value*, std::size_t* size) = Symbol{"LLVMGetValueName2"};
  const Type* (*type)(const Value*) = Symbol{"LLVMTypeOf"};
  int (*type_kind)(const Type*) = Symbol{"LLVMGetTypeKind"};
  const Type* (*element_type)(const Type*) = Symbol{"LLVMGetElementType"};
  unsigned (*vector_size)(const Type*) = Symbol{"LLVMGetVectorSize"};
};

}  // namespace kernlap::replay::oclgrind
