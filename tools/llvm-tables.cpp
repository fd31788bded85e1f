// Prints what an installed LLVM knows about one target. `cargo xtask llvm-tables` runs it for each version and merges
// the results, and regscope also reads its output as it is. docs/llvm-tables.md describes the lines.
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/raw_ostream.h"
#include "llvm/Target/TargetMachine.h"
#if LLVM_VERSION_MAJOR >= 19
#include "llvm/Support/X86FoldTablesUtils.h"
#endif

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace llvm {
// From the x86 back end, whose headers are not installed.
struct FoldEntry {
#if LLVM_VERSION_MAJOR >= 17
  unsigned From, To;
#else
  uint16_t From, To;
#endif
  uint16_t Flags;
};
const FoldEntry *lookupTwoAddrFoldTable(unsigned Opcode);
const FoldEntry *lookupFoldTable(unsigned Opcode, unsigned Operand);
const FoldEntry *lookupBroadcastFoldTable(unsigned Opcode, unsigned Operand);
} // namespace llvm

using namespace llvm;

namespace {

struct Run {
  unsigned Root, Start, Size;
};

/// Lays every register out as runs of bytes in the registers that nothing contains.
class Registers {
public:
  Registers(const TargetRegisterInfo &Info, const Triple &Name) : Info(Info), Name(Name), Facts(Info.getNumRegs()) {
    for (const TargetRegisterClass *Class : Info.regclasses())
      for (const unsigned Reg : *Class) {
        Facts[Reg].Bits = std::max(Facts[Reg].Bits, classBits(*Class));
        Facts[Reg].IsAllocatable |= Class->isAllocatable();
      }
    for (unsigned Reg = 1; Reg < Info.getNumRegs(); ++Reg)
      Facts[Reg].IsTuple = hasDisjointMembers(Reg) && !hasHalves(Reg);
  }

  void print() const {
    for (unsigned Reg = 1; Reg < Info.getNumRegs(); ++Reg) {
      if (isArtificial(Reg))
        continue;
      outs() << "register " << name(Reg);
      for (const Run &Each : runs(Reg))
        outs() << ' ' << name(Each.Root) << ':' << Each.Start << ':' << Each.Size;
      outs() << '\n';
    }
    for (const TargetRegisterClass *Class : Info.regclasses())
      printClass(*Class);
    for (size_t Mask = 0; Mask < Info.getRegMasks().size(); ++Mask) {
      outs() << "mask " << StringRef(Info.getRegMaskNames()[Mask]).lower();
      for (unsigned Reg = 1; Reg < Info.getNumRegs(); ++Reg)
        if (!MachineOperand::clobbersPhysReg(Info.getRegMasks()[Mask], Reg))
          outs() << ' ' << name(Reg);
      outs() << '\n';
    }
  }

private:
  struct Fact {
    unsigned Bits = 0;
    bool IsAllocatable = false, IsTuple = false;
  };

  const TargetRegisterInfo &Info;
  const Triple &Name;
  std::vector<Fact> Facts;

  std::string name(unsigned Reg) const { return StringRef(Info.getName(Reg)).lower(); }

  unsigned classBits(const TargetRegisterClass &Class) const {
#if LLVM_VERSION_MAJOR >= 18
    return Info.getRegSizeInBits(Class).getKnownMinValue();
#else
    return Info.getRegSizeInBits(Class);
#endif
  }

  unsigned bits(unsigned Reg) const { return Facts[Reg].Bits; }
  bool isAllocatable(unsigned Reg) const { return Facts[Reg].IsAllocatable; }
  bool isTuple(unsigned Reg) const { return Facts[Reg].IsTuple; }

  /// By the name of their index, which is the order of a tuple's members.
  std::map<std::string, unsigned> subRegisters(unsigned Reg) const {
    std::map<std::string, unsigned> Subs;
    for (MCSubRegIndexIterator Sub(Reg, &Info); Sub.isValid(); ++Sub)
      Subs[Info.getSubRegIndexName(Sub.getSubRegIndex())] = Sub.getSubReg();
    return Subs;
  }

  /// Tuples overlap each other, so they cannot contain their members. Only x86's al and ah are smaller than 16 bits.
  bool hasDisjointMembers(unsigned Reg) const {
    auto Subs = subRegisters(Reg);
    auto IsMember = [&](unsigned Sub) { return isAllocatable(Sub) && bits(Sub) >= 16; };
    for (auto &[First, A] : Subs)
      for (auto &[Second, B] : Subs)
        if (IsMember(A) && IsMember(B) && !Info.regsOverlap(A, B))
          return true;
    return false;
  }

  /// ARM's D registers, SystemZ's general ones and AMDGPU's are one register each, though either half can be allocated.
  bool hasHalves(unsigned Reg) const {
    if (Name.isAMDGCN())
      return bits(Reg) == 32;
    return bits(Reg) == 64 && ((Name.isARM() && name(Reg)[0] == 'd') || (Name.isSystemZ() && name(Reg)[0] == 'r'));
  }

  /// PowerPC's SPE has a second 64-bit register around each 32-bit one.
  bool isSecondRoot(unsigned Reg) const { return Name.isPPC() && name(Reg)[0] == 's'; }

  unsigned root(unsigned Reg) const {
    unsigned Root = Reg;
    for (MCSuperRegIterator Super(Reg, &Info); Super.isValid(); ++Super)
      if (!isTuple(*Super) && !isSecondRoot(*Super) && Info.isSuperRegister(Root, *Super))
        Root = *Super;
    return Root;
  }

  unsigned offsetBits(unsigned Reg) const {
    unsigned Root = root(Reg);
    return Root == Reg ? 0 : Info.getSubRegIdxOffset(Info.getSubRegIndex(Root, Reg));
  }

  /// An upper part that exists only to track liveness.
  bool isArtificial(unsigned Reg) const { return !isAllocatable(Reg) && !isTuple(Reg) && offsetBits(Reg) != 0; }

  /// A scalable register is given twice its least size, so that it differs from the fixed register inside it.
  unsigned size(unsigned Reg) const {
    unsigned Bits = bits(Reg);
    for (auto &[Index, Sub] : subRegisters(Reg))
      if (isAllocatable(Sub) && bits(Sub) == Bits && Bits >= 128)
        return Bits / 4;
    return Bits == 0 ? 8 : (Bits + 7) / 8;
  }

  /// A float comes first in its vector register, even where it is the most significant part.
  unsigned start(unsigned Reg) const { return offsetBits(Reg) <= 8 || hasHalves(root(Reg)) ? offsetBits(Reg) / 8 : 0; }

  std::vector<Run> runs(unsigned Reg) const {
    if (!isTuple(Reg))
      return {{root(Reg), start(Reg), size(Reg)}};
    auto Subs = subRegisters(Reg);
    std::vector<Run> Members;
    for (auto &[Index, Sub] : Subs) {
      auto Contains = [this, Sub = Sub](auto &Other) {
        return !isTuple(Other.second) && Info.isSuperRegister(Sub, Other.second);
      };
      if (!isTuple(Sub) && std::none_of(Subs.begin(), Subs.end(), Contains))
        Members.push_back(runs(Sub).front());
    }
    // By name, `sub_hi` comes ahead of `sub_lo`.
    if (Name.isMIPS())
      std::reverse(Members.begin(), Members.end());
    // And `sub10` ahead of `sub2`.
    auto Offset = [&](const Run &Member) { return Info.getSubRegIdxOffset(Info.getSubRegIndex(Reg, Member.Root)); };
    if (Name.isAMDGCN())
      llvm::sort(Members, [&](const Run &Left, const Run &Right) { return Offset(Left) < Offset(Right); });
    return Members;
  }

  /// A virtual register is laid out like a member of its class.
  void printClass(const TargetRegisterClass &Class) const {
    if (Class.getNumRegs() == 0 || isArtificial(Class.getRegister(0)))
      return;
    std::string Title = StringRef(Info.getRegClassName(&Class)).lower();
    unsigned Sample = Class.getRegister(0);
    std::vector<Run> Layout = runs(Sample);
    bool IsNarrower = Layout.size() == 1 && classBits(Class) < bits(Sample);
    outs() << "class " << Title << ' ' << Layout.size() << ' '
           << (IsNarrower ? (classBits(Class) + 7) / 8 : Layout.front().Size) << "\nmembers " << Title << " :";
    for (unsigned Reg : Class)
      outs() << ' ' << name(Reg);
    outs() << '\n';

    outs() << "parts";
    for (auto &[Index, Sub] : subRegisters(Sample)) {
      if (isArtificial(Sub))
        continue;
      outs() << ' ' << StringRef(Index).lower();
      for (const Run &Part : runs(Sub))
        for (size_t Member = 0; Member < Layout.size(); ++Member)
          if (Layout[Member].Root == Part.Root)
            outs() << ',' << (Member * Layout[Member].Size) + Part.Start - Layout[Member].Start << ':' << Part.Size;
    }
    outs() << " : " << Title << '\n';
  }
};

#if LLVM_VERSION_MAJOR < 22
/// A pointer's class depends on the function. On PowerPC the second kind leaves out r0, which reads as zero there.
const char *pointerClass(const Triple &Name, int Kind) { return Name.isPPC() && Kind == 1 ? "g8rc_nox0" : "*"; }
#endif

void printOpcode(const TargetInstrInfo &Info, const TargetRegisterInfo &Regs, [[maybe_unused]] const Triple &Target,
                 unsigned Opcode) {
  const MCInstrDesc &Desc = Info.get(Opcode);
  outs() << "shape " << Desc.getNumDefs();
  const std::pair<bool, char> Flags[] = {
      {Desc.mayLoad(), 'l'},
      {Desc.mayStore(), 's'},
      {Desc.hasUnmodeledSideEffects(), 'e'},
      {Desc.isCall(), 'c'},
      {Desc.isTerminator(), 't'},
      {Desc.isBranch(), 'j'},
      {Desc.isBarrier(), 'b'},
      {Desc.isReturn(), 'x'},
      {Desc.isRematerializable(), 'r'},
      {Desc.isCommutable(), 'm'},
      {Desc.isVariadic(), 'v'},
      {Desc.isIndirectBranch(), 'i'},
      {isPreISelGenericOpcode(Opcode), 'g'},
  };
  for (auto [IsSet, Letter] : Flags)
    if (IsSet)
      outs() << Letter;
  for (unsigned Index = 0; Index < Desc.getNumOperands(); ++Index) {
    const MCOperandInfo &Operand = Desc.operands().begin()[Index];
#if LLVM_VERSION_MAJOR >= 22
    const TargetRegisterClass *Class = Info.getRegClass(Desc, Index);
    const char *Name = Class ? Regs.getRegClassName(Class) : "-";
#else
    const char *Name = Operand.isLookupPtrRegClass() ? pointerClass(Target, Operand.RegClass)
                       : Operand.RegClass < 0        ? "-"
                                                     : Regs.getRegClassName(Regs.getRegClass(Operand.RegClass));
#endif
    if (Operand.isGenericType())
      outs() << " @" << Operand.getGenericTypeIndex();
    else if (Operand.OperandType == MCOI::OPERAND_IMMEDIATE || Operand.isGenericImm())
      outs() << " #";
    else
      outs() << ' ' << StringRef(Name).lower()
             << (*Name != '-' && Operand.OperandType != MCOI::OPERAND_REGISTER ? "?" : "");
    if (Operand.isOptionalDef())
      outs() << '&';
    if (Desc.getOperandConstraint(Index, MCOI::EARLY_CLOBBER) >= 0)
      outs() << '!';
    if (int Tie = Desc.getOperandConstraint(Index, MCOI::TIED_TO); Tie >= 0)
      outs() << '=' << Tie;
  }
  outs() << " : " << Info.getName(Opcode) << '\n';
}

/// A listing adds implicit operands that only track liveness, and these are the ones that the machine has.
void printImplicit(const TargetInstrInfo &Info, const TargetRegisterInfo &Regs, unsigned Opcode) {
  const MCInstrDesc &Desc = Info.get(Opcode);
#if LLVM_VERSION_MAJOR >= 16
  const ArrayRef<MCPhysReg> Uses = Desc.implicit_uses(), Defs = Desc.implicit_defs();
#else
  const ArrayRef<MCPhysReg> Uses(Desc.getImplicitUses(), Desc.getNumImplicitUses());
  const ArrayRef<MCPhysReg> Defs(Desc.getImplicitDefs(), Desc.getNumImplicitDefs());
#endif
  for (auto [Line, List] : {std::pair("uses ", Uses), std::pair("defines ", Defs)})
    for (const MCPhysReg Reg : List)
      if (Regs.isInAllocatableClass(Reg))
        outs() << Line << StringRef(Regs.getName(Reg)).lower() << " : " << Info.getName(Opcode) << '\n';
}

void printFolds(const TargetInstrInfo &Info, unsigned Opcode) {
  auto Print = [&](const FoldEntry *Entry, const std::string &How) {
    if (!Entry)
      return;
    outs() << "fold " << Info.getName(Opcode) << " : " << How << ':' << Info.getName(Entry->To) << '\n';
#if LLVM_VERSION_MAJOR >= 19
    if (const unsigned Log2 = (Entry->Flags & TB_ALIGN_MASK) >> TB_ALIGN_SHIFT; Log2 != 0)
      outs() << "aligned " << (1U << Log2) << " : " << Info.getName(Entry->To) << '\n';
#endif
  };
  Print(lookupTwoAddrFoldTable(Opcode), "t");
  for (unsigned Operand = 0; Operand <= 4; ++Operand) {
    Print(lookupFoldTable(Opcode, Operand), std::to_string(Operand));
#if LLVM_VERSION_MAJOR >= 19
    Print(lookupBroadcastFoldTable(Opcode, Operand), "b" + std::to_string(Operand));
#endif
  }
}

/// These lines let regscope read the output as it is, also for a target that it has no file for.
void printTarget(const TargetMachine &Machine, const TargetSubtargetInfo &Subtarget) {
  const DataLayout Layout = Machine.createDataLayout();
  const TargetInstrInfo &Info = *Subtarget.getInstrInfo();
  outs() << "target triple " << Machine.getTargetTriple().str() << "\ntarget pointer-size " << Layout.getPointerSize()
         << "\ntarget byte-order " << (Layout.isBigEndian() ? "big" : "little") << '\n';
  if (const Register Pointer = Subtarget.getTargetLowering()->getStackPointerRegisterToSaveRestore())
    outs() << "target stack-pointer " << StringRef(Subtarget.getRegisterInfo()->getName(Pointer)).lower() << '\n';
  if (Info.getCallFrameSetupOpcode() < Info.getNumOpcodes())
    outs() << "target call-frame " << Info.getName(Info.getCallFrameSetupOpcode()) << ' '
           << Info.getName(Info.getCallFrameDestroyOpcode()) << '\n';
}

} // namespace

int main(int Count, char **Arguments) {
  if (Count != 2) {
    errs() << "usage: llvm-tables TRIPLE\n";
    return 2;
  }
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
#if LLVM_VERSION_MAJOR >= 21
  const Triple Name(Arguments[1]);
#else
  const std::string Name(Arguments[1]);
#endif
  std::string Error;
  const Target *Found = TargetRegistry::lookupTarget(Name, Error);
  if (!Found) {
    errs() << Error << '\n';
    return 1;
  }
  const std::unique_ptr<TargetMachine> Machine(Found->createTargetMachine(Name, "", "", TargetOptions(), {}));

  // Instruction and register information belongs to a subtarget, which belongs to a function.
  LLVMContext Context;
  Module Empty("empty", Context);
  auto *Signature = FunctionType::get(Type::getVoidTy(Context), false);
  const auto *Subtarget =
      Machine->getSubtargetImpl(*Function::Create(Signature, Function::ExternalLinkage, "f", Empty));
  const TargetInstrInfo &Info = *Subtarget->getInstrInfo();

  printTarget(*Machine, *Subtarget);
  outs() << "versions : " << LLVM_VERSION_MAJOR << '\n';
  Registers(*Subtarget->getRegisterInfo(), Machine->getTargetTriple()).print();
  for (unsigned Opcode = 0; Opcode < Info.getNumOpcodes(); ++Opcode) {
    printOpcode(Info, *Subtarget->getRegisterInfo(), Machine->getTargetTriple(), Opcode);
    printImplicit(Info, *Subtarget->getRegisterInfo(), Opcode);
    if (Machine->getTargetTriple().isX86())
      printFolds(Info, Opcode);
  }
  return 0;
}
