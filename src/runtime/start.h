// Carrying out a task that nothing holds back.
#pragma once

#include "runtime/task.h"

// Lets go of the lock while a device is given work.
void rt_task_start(rt_task *task);
