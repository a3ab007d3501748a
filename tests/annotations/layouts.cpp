// Compiles only if our copies of the interfaces' layouts and numbers agree with whichever official headers are here.
#include <cstddef>

#include "record/annotate/itt_abi.hpp"
#include "record/annotate/names.hpp"
#include "record/annotate/nvtx_abi.hpp"
#include "record/annotate/ompt_abi.hpp"

using namespace kernlap::annotate;

#define SAME_FIELD(Ours, ours, Theirs, theirs) \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && sizeof(Ours::ours) == sizeof(Theirs::theirs))
#define SAME_NUMBER(ours, theirs) static_assert(static_cast<long>(ours) == static_cast<long>(theirs))

#ifdef KERNLAP_HAS_NVTX
#include <nvtx3/nvToolsExt.h>

static_assert(sizeof(NvtxAttributes) == sizeof(nvtxEventAttributes_t));
SAME_FIELD(NvtxAttributes, size, nvtxEventAttributes_t, size);
SAME_FIELD(NvtxAttributes, message_type, nvtxEventAttributes_t, messageType);
SAME_FIELD(NvtxAttributes, message, nvtxEventAttributes_t, message);
SAME_NUMBER(NvtxAttributes::Message::narrow, NVTX_MESSAGE_TYPE_ASCII);
SAME_NUMBER(NvtxAttributes::Message::wide, NVTX_MESSAGE_TYPE_UNICODE);
SAME_NUMBER(NvtxAttributes::Message::registered, NVTX_MESSAGE_TYPE_REGISTERED);
SAME_FIELD(NvtxCallbackTables, size, NvtxExportTableCallbacks, struct_size);
SAME_FIELD(NvtxCallbackTables, get, NvtxExportTableCallbacks, GetModuleFunctionTable);
SAME_NUMBER(kNvtxCallbackTables, NVTX_ETID_CALLBACKS);
SAME_NUMBER(kDepthNotTracked, NVTX_NO_PUSH_POP_TRACKING);
SAME_NUMBER(NvtxCore::kModule, NVTX_CB_MODULE_CORE);
SAME_NUMBER(NvtxCore::kStartEx, NVTX_CBID_CORE_RangeStartEx);
SAME_NUMBER(NvtxCore::kStartA, NVTX_CBID_CORE_RangeStartA);
SAME_NUMBER(NvtxCore::kStartW, NVTX_CBID_CORE_RangeStartW);
SAME_NUMBER(NvtxCore::kEnd, NVTX_CBID_CORE_RangeEnd);
SAME_NUMBER(NvtxCore::kPushEx, NVTX_CBID_CORE_RangePushEx);
SAME_NUMBER(NvtxCore::kPushA, NVTX_CBID_CORE_RangePushA);
SAME_NUMBER(NvtxCore::kPushW, NVTX_CBID_CORE_RangePushW);
SAME_NUMBER(NvtxCore::kPop, NVTX_CBID_CORE_RangePop);
SAME_NUMBER(NvtxDomains::kModule, NVTX_CB_MODULE_CORE2);
SAME_NUMBER(NvtxDomains::kStartEx, NVTX_CBID_CORE2_DomainRangeStartEx);
SAME_NUMBER(NvtxDomains::kEnd, NVTX_CBID_CORE2_DomainRangeEnd);
SAME_NUMBER(NvtxDomains::kPushEx, NVTX_CBID_CORE2_DomainRangePushEx);
SAME_NUMBER(NvtxDomains::kPop, NVTX_CBID_CORE2_DomainRangePop);
SAME_NUMBER(NvtxDomains::kRegisterA, NVTX_CBID_CORE2_DomainRegisterStringA);
SAME_NUMBER(NvtxDomains::kRegisterW, NVTX_CBID_CORE2_DomainRegisterStringW);
SAME_NUMBER(NvtxDomains::kCreateA, NVTX_CBID_CORE2_DomainCreateA);
SAME_NUMBER(NvtxDomains::kCreateW, NVTX_CBID_CORE2_DomainCreateW);

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>

SAME_FIELD(NvtxExtension, module, nvtxExtModuleInfo_t, moduleId);
SAME_FIELD(NvtxExtension, segment_count, nvtxExtModuleInfo_t, segmentsCount);
SAME_FIELD(NvtxExtension, segments, nvtxExtModuleInfo_t, segments);  // NOLINT(bugprone-sizeof-expression)
SAME_FIELD(NvtxExtension::Segment, count, nvtxExtModuleSegment_t, slotCount);
SAME_FIELD(NvtxExtension::Segment, slots, nvtxExtModuleSegment_t, functionSlots);
SAME_NUMBER(NvtxPayloads::kModule, NVTX_EXT_PAYLOAD_MODULEID);
SAME_NUMBER(NvtxPayloads::kPush, NVTX3EXT_CBID_nvtxRangePushPayload);
SAME_NUMBER(NvtxPayloads::kPop, NVTX3EXT_CBID_nvtxRangePopPayload);
SAME_NUMBER(NvtxPayloads::kStart, NVTX3EXT_CBID_nvtxRangeStartPayload);
SAME_NUMBER(NvtxPayloads::kEnd, NVTX3EXT_CBID_nvtxRangeEndPayload);
SAME_NUMBER(NvtxPayloads::kIsEnabled, NVTX3EXT_CBID_nvtxDomainIsEnabled);
#endif
#endif

// NOLINTBEGIN(bugprone-sizeof-expression): the sizes of pointers are meant.
#ifdef KERNLAP_HAS_ITT
#define INTEL_ITTNOTIFY_API_PRIVATE
#include <ittnotify.h>

static_assert(sizeof(IttDomain) == sizeof(__itt_domain) && sizeof(IttId) == sizeof(__itt_id));
SAME_FIELD(IttDomain, enabled, __itt_domain, flags);
SAME_FIELD(IttDomain, name, __itt_domain, nameA);
SAME_FIELD(IttDomain, ours, __itt_domain, extra2);
SAME_FIELD(IttDomain, next, __itt_domain, next);
static_assert(sizeof(Registered) == sizeof(__itt_string_handle));
SAME_FIELD(Registered, text, __itt_string_handle, strA);
#endif

#ifdef KERNLAP_HAS_ITT_CONFIG
#include <ittnotify_config.h>

static_assert(sizeof(IttFunction) == sizeof(__itt_api_info));
SAME_FIELD(IttFunction, name, __itt_api_info, name);
SAME_FIELD(IttFunction, pointer, __itt_api_info, func_ptr);
SAME_FIELD(IttFunction, absent, __itt_api_info, null_func);
SAME_FIELD(IttGlobal, functions, __itt_global, api_list_ptr);
SAME_FIELD(IttGlobal, domains, __itt_global, domain_list);
#endif
// NOLINTEND(bugprone-sizeof-expression)

#ifdef KERNLAP_HAS_OMPT
#include KERNLAP_HAS_OMPT

static_assert(sizeof(OmptData) == sizeof(ompt_data_t) && sizeof(OmptTool) == sizeof(ompt_start_tool_result_t));
SAME_FIELD(OmptTool, initialise, ompt_start_tool_result_t, initialize);
SAME_FIELD(OmptTool, finalise, ompt_start_tool_result_t, finalize);
SAME_NUMBER(kOmptBegin, ompt_scope_begin);
SAME_NUMBER(kOmptInitialTask, ompt_task_initial);
SAME_NUMBER(kOmptTaskwait, ompt_sync_region_taskwait);
SAME_NUMBER(kOmptTaskgroup, ompt_sync_region_taskgroup);
SAME_NUMBER(kOmptLeague, ompt_parallel_league);
SAME_NUMBER(kOmptParallelBegin, ompt_callback_parallel_begin);
SAME_NUMBER(kOmptParallelEnd, ompt_callback_parallel_end);
SAME_NUMBER(kOmptTaskSchedule, ompt_callback_task_schedule);
SAME_NUMBER(kOmptImplicitTask, ompt_callback_implicit_task);
SAME_NUMBER(kOmptSyncRegionWait, ompt_callback_sync_region_wait);
#endif
