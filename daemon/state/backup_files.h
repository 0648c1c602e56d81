// The part of a state folder that a backup needs.
#pragma once

#include "daemon/control/statements.h"

namespace decant {

// Call it just after a checkpoint, with the history held. The history comes first.
Result<std::vector<BackupFile>> open_backup_files(const std::filesystem::path& folder);

}  // namespace decant
