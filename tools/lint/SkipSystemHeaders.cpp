// A plugin for clang-tidy that keeps its checks out of system headers, where nothing is reported
// anyway. Without it they load and walk the whole precompiled header, which takes over ten seconds
// for each file.

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

class NarrowTraversal : public clang::ASTConsumer {
public:
  void HandleTranslationUnit(clang::ASTContext &context) override {
    std::vector<clang::Decl *> own;
    for (clang::Decl *declaration : context.getTranslationUnitDecl()->noload_decls())
      if (const clang::SourceLocation location = declaration->getLocation();
          location.isValid() && !context.getSourceManager().isInSystemHeader(location))
        own.push_back(declaration);
    context.setTraversalScope(own);
  }
};

class SkipSystemHeaders : public clang::PluginASTAction {
public:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance & /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<NarrowTraversal>();
  }

  bool ParseArgs(const clang::CompilerInstance & /*compiler*/,
                 const std::vector<std::string> & /*arguments*/) override {
    return true;
  }

  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<SkipSystemHeaders>
    kRegistration("skip-system-headers", "Keeps AST traversals out of system headers");

} // namespace
