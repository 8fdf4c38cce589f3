# Packages the RTL as a Vitis kernel object. scripts/fpga-package runs it.
# NOT RUN: neither Vivado nor a board was at hand when it was written.
#
#   vivado -mode batch -source package.tcl -tclargs FOLDER LANES

lassign $argv folder lanes
set here [file dirname [file normalize [info script]]]
set rtl [file join [file dirname $here] rtl]

proc contents {path} {
  set channel [open $path]
  set text [read $channel]
  close $channel
  return $text
}

proc write {path text} {
  set channel [open $path w]
  puts -nonewline $channel $text
  close $channel
}

# Vitis instantiates a kernel with its default parameters, so the size goes into a copy of the sources.
file mkdir $folder/rtl
set sources {}
foreach name [contents $rtl/files.f] {
  write $folder/rtl/$name [string map [list {integer Lanes = 8} "integer Lanes = $lanes"] [contents $rtl/$name]]
  lappend sources $folder/rtl/$name
}
set width "dataWidth=\"[expr {32 * $lanes}]\""
write $folder/kernel.xml [string map [list {dataWidth="256"} $width] [contents $here/kernel.xml]]

create_project -force packaging $folder/project
add_files -norecurse $sources
set_property top lockstep_kernel [current_fileset]
update_compile_order -fileset sources_1

ipx::package_project -root_dir $folder/ip -vendor lockstep -library kernel -taxonomy /KernelIP -import_files \
    -set_current true
set core [ipx::current_core]
foreach parameter [ipx::get_user_parameters -of_objects $core] {
  ipx::remove_user_parameter [get_property NAME $parameter] $core
}
foreach bus {m_axi_gmem s_axi_control} {
  ipx::associate_bus_interfaces -busif $bus -clock ap_clk $core
}
set_property sdx_kernel true $core
set_property sdx_kernel_type rtl $core
set_property vitis_drc {ctrl_protocol ap_ctrl_hs} $core
set_property ipi_drc {ignore_freq_hz true} $core
set_property auto_family_support_level level_2 $core
ipx::create_xgui_files $core
ipx::update_checksums $core
ipx::save_core $core
close_project

package_xo -force -xo_path $folder/lockstep_kernel.xo -kernel_name lockstep_kernel -ip_directory $folder/ip \
    -kernel_xml $folder/kernel.xml
